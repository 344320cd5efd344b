import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { Sandbox } from 'hak-agent-kit';
import { HederaMCPToolkit } from 'hak-agent-kit/mcp';

import { __camel__ } from './index.js';

const server = new HederaMCPToolkit({ client: new Sandbox().client(), configuration: { plugins: [__camel__] } });
await server.connect(new StdioServerTransport());
