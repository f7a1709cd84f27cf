// A hook that knows only Claude Code's input and answers. Each guard refuses in another way.
import { readFileSync } from "node:fs";

const input = JSON.parse(readFileSync(0, "utf8"));
const event = input.hook_event_name;
const say = (fields) => console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: event, ...fields } }));
const refuse = (why) => {
  console.error(why);
  process.exit(2);
};

const hooks = {
  start: () => console.log("START-CONTEXT"),
  prompt: () => (input.prompt.includes("sealed") ? refuse("No.") : say({ additionalContext: "PROMPT-CONTEXT" })),
  after: () => say({ additionalContext: "AFTER-CONTEXT" }),
  shell: ({ command }) => {
    if (command.startsWith("touch sealed")) refuse("SHELL-REASON");
    if (command === "touch doubtful") say({ permissionDecision: "ask", permissionDecisionReason: "Really?" });
    if (command === "touch draft") say({ permissionDecision: "allow", updatedInput: { ...input.tool_input, command: "touch final" } });
  },
  file: ({ file_path }) => file_path === `${process.cwd()}/sealed-file` && say({ permissionDecision: "deny" }),
  server: ({ path }) => path.includes("sealed") && say({ permissionDecision: "deny", permissionDecisionReason: "No." }),
  stop: () => input.stop_hook_active || console.log(JSON.stringify({ decision: "block", reason: "STOP-REASON" })),
};
hooks[process.argv[2]](input.tool_input);
