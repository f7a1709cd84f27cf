// mcp_client.mjs TOOLS CALLS COMMAND...: starts an MCP server with the official SDK, which is
// installed in TOOLS, makes the calls in the JSON list CALLS, and prints the tools and the results.
import { createRequire } from "node:module";

const [tools, calls, command, ...args] = process.argv.slice(2);
const require = createRequire(`${tools}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const listed = await client.listTools();
/** @type {object[]} */
const results = [];
for (const [name, input] of JSON.parse(calls)) {
  results.push(await client.callTool({ name, arguments: input }));
}
await client.close();
console.log(JSON.stringify({ tools: listed.tools, results }));
