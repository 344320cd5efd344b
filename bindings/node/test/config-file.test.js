// What a program takes from its hak.toml and from its client.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { test } from 'node:test';

import { Hbar } from '@hiero-ledger/sdk';
import { HederaAgentAPI, Sandbox } from 'hak-agent-kit';
import { allCorePlugins, coreAccountQueryPlugin } from 'hak-agent-kit/plugins';
import { MaxRecipientsPolicy } from 'hak-agent-kit/policies';

import { ok, paid, pay, refused } from './support.js';

const TRANSFER = 'transfer_hbar_tool';
const budget = (hbar) => `policy = [{ type = "budget", limits = { HBAR = "${hbar}" }, per = "24h" }]\n`;

function setUp(t, text) {
  const [folder, sandbox] = [(process.env.HAK_HOME = mkdtempSync(path.join(tmpdir(), 'hak-'))), new Sandbox()];
  t.after(() => (sandbox.close(), rmSync(folder, { recursive: true })));
  const configFile = path.join(folder, 'hak.toml');
  const write = (next) => writeFileSync(configFile, next);
  write(text);
  const from = (more, client = sandbox.client()) => HederaAgentAPI.from(client, { configFile, store: 'memory', plugins: allCorePlugins, ...more });
  return { sandbox, write, from };
}

test('a toolkit does not sign where its file says that a wallet does', async (t) => {
  const { sandbox, from } = setUp(t, 'mode = "return_bytes"');
  assert.throws(() => from(), { code: 'INVALID_CONFIG', message: /sets return-bytes mode, but this program would sign/ });
  assert.ok(from({ plugins: [coreAccountQueryPlugin] }).listTools().length > 0);
  assert.ok(JSON.parse(await from({ context: { mode: 'returnBytes', accountId: '0.0.1002' } }).run(TRANSFER, pay(1))).bytes);
  assert.equal(await paid(sandbox), 0);
});

test('a toolkit pays only from the account that its file names', async (t) => {
  const { sandbox, from } = setUp(t, 'account_id = "0.0.1004"');
  assert.throws(() => from(), { code: 'INVALID_CONFIG', message: /account 0\.0\.1004, but this program would pay from 0\.0\.1002/ });
  await ok(from({}, sandbox.client('0.0.1004')).call(TRANSFER, pay(1)));
  assert.equal(await paid(sandbox), 1);
});

test('an edit of the file binds a running program, which keeps its own policies and what it has spent', async (t) => {
  const { sandbox, write, from } = setUp(t, budget(100));
  const api = from({ agent: 'shop', context: { hooks: [new MaxRecipientsPolicy(1)] } });
  await ok(api.call(TRANSFER, pay(8)));
  write(budget(10));
  await refused(api.call(TRANSFER, pay(5)));
  await refused(api.call(TRANSFER, { transfers: [...pay(0.1).transfers, ...pay(0.1, '0.0.1004').transfers] }));
  for (const unusable of ['', 'policy = [', `mode = "return_bytes"\n${budget(100)}`]) {
    write(unusable);
    await refused(api.call(TRANSFER, pay(1)), 'INVALID_CONFIG');
  }
  write(`${budget(100)}[agents.shop]\npolicy = [{ type = "max_amount", limits = { HBAR = "2" } }]`);
  await refused(api.call(TRANSFER, pay(3)));
  await ok(api.call(TRANSFER, pay(2)));
  write(`read_only = true\n${budget(100)}`);
  assert.ok(api.listTools().every(({ toolType }) => toolType === 'query'));
  await refused(api.call(TRANSFER, pay(4)), 'UNKNOWN_TOOL');
  assert.equal(await paid(sandbox), 10);
});

test('the client’s maximum fee caps each transaction of a built-in tool', async (t) => {
  const { sandbox, from } = setUp(t, '# No policies.');
  const mirror = async (route) => (await fetch(`${sandbox.mirrorUrl}/api/v1/${route}`)).json();
  const api = from({}, sandbox.client().setDefaultMaxTransactionFee(new Hbar(0.5)));
  await ok(api.call(TRANSFER, pay(1)));
  assert.match(await refused(api.call('create_fungible_token_tool', { tokenName: 'Gold', tokenSymbol: 'GLD' })), /0\.5 HBAR/);
  const { transactions } = await mirror('transactions?account.id=0.0.1002');
  const own = transactions.filter(({ transaction_id: id }) => id.startsWith('0.0.1002-'));
  assert.deepEqual(own.map(({ name, max_fee: fee }) => [name, fee]), [['CRYPTOTRANSFER', '50000000']]);
});
