// Makes tool calls with the official TypeScript client, for e2e/tsclient. It lives beside the packages that it imports.
// Arguments: the client's way of choosing a protocol version, the calls as JSON, then the server's command line.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [negotiation, calls, command, ...args] = process.argv.slice(2);
const mode = negotiation === "auto" ? "auto" : "legacy";
const client = new Client({ name: "e2e", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: { TMPDIR: process.env.TMPDIR ?? "" } }));
try {
  // Once it has the list, the client checks each result against its tool's output schema.
  const { tools } = await client.listTools();
  const replies = [];
  for (const call of JSON.parse(calls)) {
    replies.push(await client.callTool(call));
  }
  const version = client.getNegotiatedProtocolVersion();
  console.log(JSON.stringify({ version, tools: tools.map((tool) => tool.name), replies }));
} finally {
  await client.close();
}
