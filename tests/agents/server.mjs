// An MCP server on stdio that writes down what it was given.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { PROBE_API_TOKEN, PROBE_LEVEL, PROBE_RENAMED } = process.env;
writeFileSync(process.argv[2], PROBE_API_TOKEN ?? "unset");
writeFileSync(`${process.argv[2]}.more`, [process.cwd(), PROBE_LEVEL, PROBE_RENAMED].join("|"));
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const serverInfo = { name: "probe", version: "1" };
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
    "tools/list": { tools: [] },
    ping: {},
  };
  const answer = method in results ? { result: results[method] } : { error: { code: -32601, message: "unknown" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
