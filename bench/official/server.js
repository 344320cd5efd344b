// The official kit behind the official MCP SDK, on stdio.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

import { kit } from './kit.js';

const server = new McpServer({ name: 'official', version: '4.1.0' });
for (const { method, description, parameters } of kit.tools) {
  const call = async (params) => ({ content: [{ type: 'text', text: await kit.run(method, params) }] });
  server.registerTool(method, { description, inputSchema: parameters.shape }, call);
}
await server.connect(new StdioServerTransport());
