// A client that takes a served sandbox for a remote network, so that no public network is dialled.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { AccountCreateTransaction, Client, PrivateKey } from '@hiero-ledger/sdk';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { HederaAgentAPI, Sandbox } from 'hak-agent-kit';
import { HederaMCPToolkit } from 'hak-agent-kit/mcp';
import { allCorePlugins } from 'hak-agent-kit/plugins';

import { ok, paid, pay } from './support.js';

async function setUp(t) {
  const [sandbox, key] = [new Sandbox(), PrivateKey.generateED25519()];
  t.after(() => sandbox.close());
  const funder = sandbox.client();
  const created = await new AccountCreateTransaction().setKeyWithoutAlias(key.publicKey).setInitialBalance(100).execute(funder);
  return { sandbox, account: String((await created.getReceipt(funder)).accountId), key: key.toStringDer() };
}

const PROGRAM = `
import { Client, PrivateKey } from '@hiero-ledger/sdk';
import { HederaAgentAPI } from 'hak-agent-kit';
import { allCorePlugins } from 'hak-agent-kit/plugins';

const { nodes, mirrorUrl, account, key, store, params, isAlone } = JSON.parse(process.argv[1]);
const client = new Client({ network: nodes, scheduleNetworkUpdate: false }).setLedgerId('testnet').setOperator(account, PrivateKey.fromStringED25519(key));
const api = HederaAgentAPI.from(client, { plugins: allCorePlugins, mirrorUrl, store });
const tool = api.tools.find(({ method }) => method === 'transfer_hbar_tool');
const { raw } = await (isAlone ? tool.execute(client, { mirrornodeService: { getBaseUrl: () => mirrorUrl } }, params) : api.call(tool.method, params));
console.log(raw.status);
await api.shutdown();
process.exit();
`;

test('a payment on a public network is remembered across a restart, unless the store is said to be in memory', async (t) => {
  const { sandbox, account, key } = await setUp(t);
  for (const [more, payments, folders] of [[{}, 1, ['testnet']], [{ isAlone: true }, 1, ['testnet']], [{ store: 'memory' }, 2, []]]) {
    const home = mkdtempSync(path.join(tmpdir(), 'hak-'));
    t.after(() => rmSync(home, { recursive: true }));
    const given = JSON.stringify({ nodes: sandbox.nodes, mirrorUrl: sandbox.mirrorUrl, account, key, params: { ...pay(1), idempotencyKey: 'rent' }, ...more });
    const before = await paid(sandbox);
    for (let run = 0; run < 2; run++) {
      const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', PROGRAM, given], { env: { HAK_HOME: home } });
      assert.equal(stdout.trim(), 'SUCCESS');
    }
    assert.deepEqual([(await paid(sandbox)) - before, readdirSync(home)], [payments, folders]);
  }
});

const ON_MAINNET = `
import { Client, PrivateKey } from '@hiero-ledger/sdk';
import { HederaAgentAPI } from 'hak-agent-kit';
import { allCorePlugins } from 'hak-agent-kit/plugins';

const { nodes, account, key, options } = JSON.parse(process.argv[1]);
const client = new Client({ network: nodes, scheduleNetworkUpdate: false }).setLedgerId('mainnet').setOperator(account, PrivateKey.fromStringED25519(key));
HederaAgentAPI.from(client, { plugins: allCorePlugins, store: 'memory', ...options });
process.exit();
`;

test('on mainnet a toolkit refuses to sign with no budget, and refuses a file for another network', async (t) => {
  const { sandbox, account, key } = await setUp(t);
  const home = mkdtempSync(path.join(tmpdir(), 'hak-'));
  t.after(() => rmSync(home, { recursive: true }));
  async function start(file, more) {
    const configFile = file && path.join(home, 'hak.toml');
    if (file) writeFileSync(configFile, file);
    const given = JSON.stringify({ nodes: sandbox.nodes, account, key, options: { mirrorUrl: sandbox.mirrorUrl, configFile, ...more } });
    await promisify(execFile)(process.execPath, ['--input-type=module', '-e', ON_MAINNET, given], { env: { HAK_HOME: home } });
  }
  const budget = 'policy = [{ type = "budget", limits = { HBAR = "5" }, per = "24h" }]';
  await assert.rejects(start(), /sign on mainnet with no budget/);
  await assert.rejects(start('policy = [{ type = "max_amount", limits = { HBAR = "5" } }]'), /sign on mainnet with no budget/);
  await start(budget);
  await start('unguarded = true');
  await start(undefined, { unguarded: true });
  await start(undefined, { context: { mode: 'returnBytes', accountId: account } });
  await assert.rejects(start(`${budget}\n[network]\nname = "testnet"`), /is for the network testnet, but this program is on mainnet/);
});

test('over HTTP a call needs a token, except on a Sandbox’s own client', async (t) => {
  const { sandbox, account, key } = await setUp(t);
  const remote = new Client({ network: sandbox.nodes, scheduleNetworkUpdate: false }).setOperator(account, PrivateKey.fromStringED25519(key));
  t.after(() => (remote.close(), delete process.env.HAK_HTTP_TOKEN));

  async function payOverHttp({ client = remote, token = '', auth, headers }) {
    process.env.HAK_HTTP_TOKEN = token;
    const toolkit = new HederaMCPToolkit({ client, configuration: { plugins: allCorePlugins, mirrorUrl: sandbox.mirrorUrl } });
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await toolkit.connect(transport);
    const server = createServer((request, response) => transport.handleRequest(Object.assign(request, { auth }), response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => (server.close(), server.closeAllConnections()));
    const reply = await fetch(`http://127.0.0.1:${server.address().port}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'transfer_hbar_tool', arguments: pay(1) } }),
    });
    const { result, error } = await reply.json();
    return error?.message ?? result.structuredContent.raw.status;
  }

  assert.match(await payOverHttp({}), /HAK_HTTP_TOKEN/);
  assert.match(await payOverHttp({ token: 'right', headers: { authorization: 'Bearer wrong' } }), /Send the token/);
  assert.equal(await paid(sandbox), 0);
  assert.equal(await payOverHttp({ token: 'right', headers: { authorization: 'Bearer right' } }), 'SUCCESS');
  assert.equal(await payOverHttp({ auth: { token: 'checked', clientId: 'app', scopes: [] } }), 'SUCCESS');
  assert.equal(await payOverHttp({ client: sandbox.client() }), 'SUCCESS');
  assert.equal(await paid(sandbox), 3);
});

test('with discoverNodes, a payment goes over TLS only', async (t) => {
  const home = mkdtempSync(path.join(tmpdir(), 'hak-'));
  const args = ['sandbox', '--like', 'mainnet', '--port', '0', '--mirror-port', '0', '--json'];
  const child = spawn(fileURLToPath(new URL('../hak', import.meta.url)), args, { cwd: home, env: { HAK_HOME: home }, stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  t.after(async () => (child.kill(), await closed, rmSync(home, { recursive: true })));
  const { value: ready } = await createInterface({ input: child.stdout })[Symbol.asyncIterator]().next();
  const { nodes, mirrorUrl, accounts: [payer] } = JSON.parse(ready);

  const client = new Client({ network: nodes, scheduleNetworkUpdate: false }).setOperator(payer.accountId, PrivateKey.fromStringDer(payer.privateKey));
  t.after(() => client.close());
  const api = HederaAgentAPI.from(client, { plugins: allCorePlugins, mirrorUrl, discoverNodes: true, store: 'memory' });
  await ok(api.call('transfer_hbar_tool', pay(1))).finally(() => api.shutdown());

  const { tlsConnections, plaintextConnections } = await (await fetch(`${mirrorUrl}/sandbox/v1/stats`)).json();
  assert.deepEqual([tlsConnections > 0, plaintextConnections], [true, 0]);
});
