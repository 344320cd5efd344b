// The official MCP clients: the first generation, and the second on the stateless revision.
import * as second from '@modelcontextprotocol/client';
import * as secondStdio from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const info = { name: 'test', version: '1' };

export const classic = {
  name: '@modelcontextprotocol/sdk',
  StdioClientTransport,
  StreamableHTTPClientTransport,
  client: (capabilities) => new Client(info, { capabilities }),
  call: (client, params, options) => client.callTool(params, undefined, options),
  elicitation: ElicitRequestSchema,
};

export const stateless = {
  name: '@modelcontextprotocol/client on 2026-07-28',
  StdioClientTransport: secondStdio.StdioClientTransport,
  StreamableHTTPClientTransport: second.StreamableHTTPClientTransport,
  client: (capabilities) => new second.Client(info, { capabilities, versionNegotiation: { mode: { pin: '2026-07-28' } } }),
  call: (client, params, options) => client.callTool(params, options),
  elicitation: 'elicitation/create',
};
