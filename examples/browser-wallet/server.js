// Prepares payments for a wallet to sign. The kit's client has no operator, so it can sign nothing.
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { AgentMode, HederaAgentAPI } from 'hak-agent-kit';
import { coreAccountPlugin } from 'hak-agent-kit/plugins';
import { MaxAmountPolicy } from 'hak-agent-kit/policies';

import { openAccount, sandbox, submit } from './network.js';

const kit = HederaAgentAPI.from(sandbox.client(null), {
  plugins: [coreAccountPlugin],
  context: { mode: AgentMode.RETURN_BYTES, hooks: [new MaxAmountPolicy({ limits: { HBAR: '100' } })] },
});

/** Answers with a tool message, as a LangChain agent's response has them. */
async function prepare({ accountId, to, amount }) {
  const name = 'transfer_hbar_tool';
  const content = await kit.run(name, { transfers: [{ accountId: to, amount }] }, { accountId });
  return { messages: [{ type: 'tool', name, tool_call_id: crypto.randomUUID(), content }] };
}

const ACTIONS = new Map([['/prepare', prepare], ['/faucet', openAccount], ['/submit', submit]]);

// An application's bundler would find the last three.
const parser = import.meta.resolve('hak-agent-kit/parser');
const FILES = new Map([
  ['/', new URL('page/index.html', import.meta.url)],
  ['/main.js', new URL('page/main.js', import.meta.url)],
  ['/wallet.js', new URL('page/wallet.js', import.meta.url)],
  ['/hak/parser.js', new URL(parser)],
  ['/hak/parsers.js', new URL('parsers.js', parser)],
  ['/hiero-sdk.js', new URL('node_modules/@hiero-ledger/sdk/dist/umd.min.js', import.meta.url)],
]);

async function answer(request) {
  const { method, url, headers } = request;
  if (method === 'GET' && FILES.has(url)) return [200, url === '/' ? 'text/html' : 'text/javascript', await readFile(FILES.get(url))];
  if (method !== 'POST' || !ACTIONS.has(url)) return [404, 'text/plain', 'There is no such page.'];
  if (headers['content-type'] !== 'application/json' || !(Number(headers['content-length']) <= 100_000)) return [400, 'text/plain', 'Send up to 100,000 bytes of JSON.'];
  return [200, 'application/json', JSON.stringify(await ACTIONS.get(url)(await json(request)))];
}

const server = createServer(async (request, response) => {
  const [status, type, body] = await answer(request).catch((error) => [400, 'text/plain', error.message]);
  response.writeHead(status, { 'content-type': `${type}; charset=utf-8`, 'x-content-type-options': 'nosniff' }).end(body);
});
server.listen(Number(process.env.PORT ?? 0), '127.0.0.1', () => console.log(`Open http://127.0.0.1:${server.address().port}/ (mirror node: ${sandbox.mirrorUrl})`));
