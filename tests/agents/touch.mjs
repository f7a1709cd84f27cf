// An MCP server whose one tool creates a file.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { path: { type: "string" } } };
// Without these, Codex wants a person to approve each call.
const annotations = { destructiveHint: false, openWorldHint: false };
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "touch", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "touch", description: "Creates a file.", inputSchema, annotations }] }),
  "tools/call": ({ arguments: { path } }) => {
    writeFileSync(path, "");
    return { content: [{ type: "text", text: "Created." }] };
  },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const answer = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
