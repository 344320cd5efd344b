import { createHash, timingSafeEqual } from 'node:crypto';

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { CallToolRequestSchema, ErrorCode, ListToolsRequestSchema, McpError } from '@modelcontextprotocol/sdk/types.js';

import { HederaAgentAPI } from '../api.js';
import type { ToolkitSettings } from '../types.js';

const NO_TOKEN =
  'This server can sign, so a call over HTTP needs a token. Its owner must set HAK_HTTP_TOKEN, or pass on requests that middleware such as requireBearerAuth has given an `auth`.';

/** The `_meta` key under which a client names a call. A request id cannot serve: a client that resumes a session counts from 0 again. */
const CALL_ID = 'hak/callId';

function callIdIn(meta: Record<string, unknown> = {}): string | undefined {
  const id = meta[CALL_ID];
  if (id === undefined || id === null) return undefined;
  if (typeof id !== 'string' || !id) throw new McpError(ErrorCode.InvalidParams, `${CALL_ID} must be a string that is not empty.`);
  return `mcp:${id}`;
}

const digest = (text: string): Buffer => createHash('sha256').update(text.trim()).digest();

function carries(authorization: unknown, token: string): boolean {
  const given = /^bearer (.+)$/i.exec(String(authorization))?.[1];
  return given !== undefined && timingSafeEqual(digest(given), digest(token));
}

/** An MCP server for the kit's tools; `connect` it to a transport. Over HTTP, one that can sign needs a token. */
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
    const token = process.env.HAK_HTTP_TOKEN?.trim();
    this.server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, requestInfo, authInfo }) => {
      // Only the HTTP transports describe a request.
      if (requestInfo && !authInfo) {
        if (!token && api.needsToken()) throw new McpError(ErrorCode.InvalidRequest, NO_TOKEN);
        if (token && !carries(requestInfo.headers.authorization, token)) throw new McpError(ErrorCode.InvalidRequest, 'Send the token in the header Authorization: Bearer.');
      }
      const text = await api.run(params.name, params.arguments, { signal, callId: callIdIn(params._meta) });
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
