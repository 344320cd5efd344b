// An agent that starts `hak mcp`, makes the call in its argument and prints the result.
import { command } from './hak.js';
import { classic } from './sdks.js';

const client = classic.client();
await client.connect(new classic.StdioClientTransport({ command, args: ['mcp'], env: process.env }));
const answer = client.callTool(JSON.parse(process.argv[2]));
console.error('called');
console.log(JSON.stringify((await answer).structuredContent));
await client.close();
