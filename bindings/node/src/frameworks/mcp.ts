import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { CallToolRequestSchema, ErrorCode, ListToolsRequestSchema, McpError } from '@modelcontextprotocol/sdk/types.js';

import { HederaAgentAPI } from '../api.js';
import type { ToolkitSettings } from '../types.js';

/** An MCP server for the kit's tools; `connect` it to a transport. */
export class HederaMCPToolkit extends McpServer {
  readonly #api: HederaAgentAPI;

  constructor({ client, configuration }: ToolkitSettings) {
    const api = HederaAgentAPI.from(client, configuration);
    super({ name: 'hak', version: '0.1.0' }, { capabilities: { tools: {} }, instructions: api.instructions() });
    this.#api = api;
    const tools = api.listTools().map(({ method, name, description, schema, toolType, destructive }) => ({
      name: method,
      title: name,
      description,
      inputSchema: schema,
      annotations: { readOnlyHint: toolType === 'query', destructiveHint: destructive },
    }));
    this.server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
    this.server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
      const text = await api.run(params.name, params.arguments, { signal });
      const result = JSON.parse(text);
      if (result.raw?.errorCode === 'UNKNOWN_TOOL') throw new McpError(ErrorCode.InvalidParams, result.humanMessage);
      const isError = !['SUCCESS', 'PENDING_APPROVAL'].includes((result.raw ?? result).status);
      return { content: [{ type: 'text', text }], structuredContent: result, isError };
    });
  }

  /** For budgets, approvals, dry runs and shutting down. */
  getHederaAgentKitAPI(): HederaAgentAPI {
    return this.#api;
  }
}
