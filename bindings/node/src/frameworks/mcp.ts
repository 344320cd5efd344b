import { createHash, timingSafeEqual } from 'node:crypto';

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { CallToolRequestSchema, ErrorCode, ListToolsRequestSchema, McpError } from '@modelcontextprotocol/sdk/types.js';

import { HederaAgentAPI } from '../api.js';
import type { Loose, ToolkitSettings } from '../types.js';
import { asksUser, forModel, isFailure } from './shared.js';

const NO_TOKEN =
  'This server can sign, so a call over HTTP needs a token. Its owner must set HAK_HTTP_TOKEN, or use middleware such as requireBearerAuth, which sets `auth` on each request.';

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

type Handler = (request: Loose, extra: Loose) => Promise<Loose>;

/** The handlers with which `McpServer` would serve what `registerTool` adds. It can then add none under the `reserved` names. */
function takeToolHandlers(mcp: McpServer, reserved: string[]): { list: Handler; call: Handler } {
  const handlers = new Map<unknown, Handler>();
  const server: Loose = mcp.server;
  server.setRequestHandler = (schema: unknown, handler: Handler) => handlers.set(schema, handler);
  const placeholder = (name: string) => mcp.registerTool(name, {}, () => ({ content: [] }));
  // It sets them when its first tool is registered.
  placeholder('first').remove();
  delete server.setRequestHandler;
  for (const name of reserved) placeholder(name).disable();
  return { list: handlers.get(ListToolsRequestSchema)!, call: handlers.get(CallToolRequestSchema)! };
}

/** An MCP server for the kit's tools; `connect` it to a transport. Over HTTP, one that can sign needs a token. */
export class HederaMCPToolkit extends McpServer {
  readonly #api: HederaAgentAPI;

  constructor({ client, configuration }: ToolkitSettings) {
    asksUser(configuration, false);
    const api = HederaAgentAPI.from(client, configuration);
    super({ name: 'hak', version: '0.1.0' }, { instructions: api.instructions() });
    this.#api = api;
    const tools = api.listTools().map(({ method, name, description, schema, toolType, destructive }) => ({
      name: method,
      title: name,
      description,
      inputSchema: schema,
      annotations: { readOnlyHint: toolType === 'query', destructiveHint: destructive },
    }));
    const added = takeToolHandlers(this, tools.map(({ name }) => name));
    const addedTools = async (extra: unknown): Promise<Loose[]> => (await added.list({ method: 'tools/list' }, extra)).tools;
    this.server.setRequestHandler(ListToolsRequestSchema, async (_request, extra) => ({ tools: [...tools, ...(await addedTools(extra))] }));
    const token = process.env.HAK_HTTP_TOKEN?.trim();
    this.server.setRequestHandler(CallToolRequestSchema, async (request, extra) => {
      const [{ params }, { signal, requestInfo, authInfo }] = [request, extra];
      // Only the HTTP transports describe a request.
      if (requestInfo && !authInfo) {
        if (!token && api.needsToken()) throw new McpError(ErrorCode.InvalidRequest, NO_TOKEN);
        if (token && !carries(requestInfo.headers.authorization, token)) throw new McpError(ErrorCode.InvalidRequest, 'Send the token in the header Authorization: Bearer.');
      }
      const isNamed = ({ name }: { name: string }): boolean => name === params.name;
      if (!tools.some(isNamed) && (await addedTools(extra)).some(isNamed)) return added.call(request, extra);
      const text = forModel(await api.run(params.name, params.arguments, { signal, callId: callIdIn(params._meta) }));
      const result = JSON.parse(text);
      if (result.raw?.errorCode === 'UNKNOWN_TOOL') throw new McpError(ErrorCode.InvalidParams, result.humanMessage);
      return { content: [{ type: 'text', text }], structuredContent: result, isError: isFailure(result) };
    });
  }

  /** For budgets, approvals, dry runs and shutting down. */
  getHederaAgentKitAPI(): HederaAgentAPI {
    return this.#api;
  }
}
