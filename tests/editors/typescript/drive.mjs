// Drives `sidecar mcp` with an official TypeScript client, and prints what it saw as JSON.
// Arguments: the folder that holds node_modules, the client's major version, then the server's command.
import { createRequire } from "node:module"

const [folder, major, command, ...args] = process.argv.slice(2)
const require = createRequire(`${folder}/`)
const modules = {
  1: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
}
const [{ Client }, { StdioClientTransport }] = modules[major].map((name) => require(name))

const client = new Client({ name: "typescript", version: "1" }, { versionNegotiation: { mode: "auto" } })
await client.connect(new StdioClientTransport({ command, args, env: process.env }))
const { tools } = await client.listTools()
const { resources } = await client.listResources()
const seen = {
  version: client.getNegotiatedProtocolVersion?.(),
  instructions: client.getInstructions(),
  tools,
  brain: await client.callTool({ name: "get_brain", arguments: { paths: ["cart.ts"] } }),
  refusal: await client.callTool({ name: "get_brain", arguments: { colour: "red" } }),
  resource: await client.readResource({ uri: resources[0].uri }),
}
await client.close()
console.log(JSON.stringify(seen))
