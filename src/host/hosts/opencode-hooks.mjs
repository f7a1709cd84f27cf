// Written by skillpm. It hands OpenCode's events to the hooks of one plugin.
import { spawn } from "node:child_process";

/** @typedef {{ refusal?: string, context?: string, message?: string, arguments?: object }} Verdict */
/** @typedef {{ sessionID: string, tool: string, args?: object }} Use */
/** @typedef {{ type: string, id: string, text?: string, synthetic?: boolean }} Part */

/** @type {{ advice: string, entries: Record<string, string[]> }} */
const { advice, entries } = JSON.parse("{}");

/** @type {(args: string, input: object, cwd: string) => Promise<Verdict>} */
const ask = (args, input, cwd) =>
  new Promise((resolve) => {
    const child = spawn("skillpm", args.split(" "), { cwd, stdio: ["pipe", "pipe", "ignore"] });
    let printed = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
    child.on("error", () => resolve({ message: advice }));
    child.on("close", (code) => resolve(code === 0 ? JSON.parse(printed) : { message: advice }));
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
  });

/** @param {{ client: any, directory: string }} host */
export default async ({ client, directory }) => {
  /** @type {Map<string, { isNew?: boolean, isChild?: boolean, isResumed?: boolean, answer?: string, start?: Promise<Verdict> }>} */
  const sessions = new Map();
  const session = (/** @type {string} */ id) => sessions.get(id) ?? sessions.set(id, {}).get(id) ?? {};
  /** @type {Promise<unknown>} */
  let stopping = Promise.resolve();

  const tell = (/** @type {string} */ message) => {
    if (!process.stdout.isTTY) console.error(message);
    client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  };

  /** @type {(event: string, id: string, input?: object) => Promise<Verdict>} */
  const call = async (event, id, input) => {
    const all = { session_id: id, cwd: directory, ...input };
    const verdicts = await Promise.all((entries[event] ?? []).map((args) => ask(args, all, directory)));
    /** @type {Verdict} */
    const verdict = Object.assign({}, ...verdicts);
    if (verdict.message) tell(verdict.message);
    return verdict;
  };

  const stop = async (/** @type {string} */ id) => {
    const state = session(id);
    const input = { stop_hook_active: Boolean(state.isResumed), last_assistant_message: state.answer };
    if (state.isChild) return;
    const { refusal } = await call("Stop", id, input);
    state.isResumed = Boolean(refusal);
    const parts = [{ type: "text", text: refusal, synthetic: true }];
    if (refusal) await client.session.prompt({ path: { id }, body: { parts } });
  };

  return {
    /** @param {{ event: { type: string, properties: any } }} told */
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        Object.assign(session(properties.info.id), { isNew: true, isChild: Boolean(properties.info.parentID) });
      } else if (type === "session.idle") {
        stopping = stop(properties.sessionID).catch(() => {});
      }
    },
    /** @type {(input: { sessionID: string }, output: { parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { parts }) => {
      const state = session(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (state.isChild || typed.length === 0) return;
      state.isResumed = false;
      await (state.start ??= call("SessionStart", sessionID, { source: state.isNew ? "startup" : "resume" }));
      const prompt = typed.map((part) => part.text).join("\n");
      const { refusal, context } = await call("UserPromptSubmit", sessionID, { prompt });
      if (refusal) {
        // OpenCode shows no more of this error than that there was one.
        tell(refusal);
        throw new Error(refusal);
      }
      if (context) parts.push({ ...typed[0], id: `${typed[0].id}${parts.length}`, text: context, synthetic: true });
    },
    /** @type {(input: { sessionID: string }, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = (await sessions.get(sessionID)?.start)?.context;
      if (context) system.push(context);
    },
    /** @type {(input: { sessionID: string }, output: { text: string }) => Promise<void>} */
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      session(sessionID).answer = text;
    },
    /** @type {(input: { sessionID: string }) => Promise<void>} */
    "experimental.session.compacting": async ({ sessionID }) => {
      await call("PreCompact", sessionID);
    },
    /** @type {(use: Use, output: { args: object }) => Promise<void>} */
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      const verdict = await call("PreToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (verdict.refusal) throw new Error(verdict.refusal);
      Object.assign(args, verdict.arguments);
    },
    /** @type {(use: Use, result: { output?: string, content?: object[] }) => Promise<void>} */
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      const input = { tool_name: tool, tool_input: args, tool_response: result.output ?? result.content };
      const { context } = await call("PostToolUse", sessionID, input);
      if (context && result.content) result.content.push({ type: "text", text: context });
      else if (context) result.output += `\n\n${context}`;
    },
    dispose: async () => {
      await stopping;
      const own = [...sessions].filter(([, state]) => state.start);
      await Promise.all(own.map(([id]) => call("SessionEnd", id, { reason: "other" })));
    },
  };
};
