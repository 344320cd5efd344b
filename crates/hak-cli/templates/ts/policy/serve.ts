import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { Sandbox } from 'hak-agent-kit';
import { HederaMCPToolkit } from 'hak-agent-kit/mcp';
import { allCorePlugins } from 'hak-agent-kit/plugins';

import { __Pascal__ } from './index.js';

const configuration = { plugins: allCorePlugins, context: { hooks: [new __Pascal__(100n)] } };
await new HederaMCPToolkit({ client: new Sandbox().client(), configuration }).connect(new StdioServerTransport());
