// A program with no key, whose guard is the built `hak`.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { AccountId, AccountUpdateTransaction, Client, Hbar, PrivateKey, TransactionId } from '@hiero-ledger/sdk';
import { AbstractHook, AbstractPolicy, HederaAgentAPI, handleTransaction } from 'hak-agent-kit';
import { coreAccountPlugin, x402Plugin } from 'hak-agent-kit/plugins';

import { Seller } from '../../../tests/node/seller.js';
import { ok, paid, pay, plain, refused, rule, transfer } from './support.js';

const HAK = process.env.HAK_BIN ?? fileURLToPath(new URL('../../../target/debug/hak', import.meta.url));
const input = 'correct horse battery staple\n';

/** A sandbox, a sealed folder with its guard, and a client that has no operator. */
async function sealed(t) {
  const cwd = mkdtempSync(path.join(tmpdir(), 'hak-'));
  const [options, children] = [{ cwd, env: { HAK_HOME: cwd } }, []];
  const serve = async (...args) => {
    const child = spawn(HAK, [...args, '--json'], { ...options, stdio: ['pipe', 'pipe', 'ignore'] });
    children.unshift([child, once(child, 'close')]);
    child.stdin.end(input);
    return JSON.parse((await once(createInterface({ input: child.stdout }), 'line'))[0]);
  };
  const owner = (...args) => execFileSync(HAK, [...args, '--passphrase-stdin'], { ...options, input, stdio: 'pipe' });
  const sandbox = await serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0');
  const policies = 'policy = [{ type = "budget", limits = { HBAR = "100" }, per = "24h" }, { type = "max_amount", limits = { HBAR = "50" }, action = "ask" }]';
  writeFileSync(path.join(cwd, 'hak.toml'), `${policies}\n[network]\nname = "local"\nnodes = { "${Object.keys(sandbox.nodes)[0]}" = "0.0.3" }\nmirror_url = "${sandbox.mirrorUrl}"`);
  writeFileSync(path.join(cwd, '.env'), `HEDERA_ACCOUNT_ID=0.0.1002\nHEDERA_PRIVATE_KEY=${sandbox.accounts[0].privateKey}`);
  owner('key', 'seal');
  await serve('serve', '--listen', '0', '--passphrase-stdin');

  const [client, apis] = [Client.forNetwork(sandbox.nodes, { scheduleNetworkUpdate: false }), []];
  t.after(async () => {
    for (const api of apis) await api.shutdown();
    client.close();
    for (const [child, closed] of children) await (child.kill(), closed);
    rmSync(cwd, { recursive: true });
  });
  const from = (configuration) => apis[apis.push(HederaAgentAPI.from(client, { guard: cwd, mirrorUrl: sandbox.mirrorUrl, ...configuration })) - 1];
  return { sandbox, cwd, from, owner };
}

test('tools and hooks run in the program, and the guard signs and asks', async (t) => {
  const { sandbox, cwd, from, owner } = await sealed(t);
  const seen = [];
  const hooks = [rule(AbstractHook, { postCoreActionHook: async ({ effects }, method) => void seen.push(`${method} ${effects.outflows.HBAR.amount}`) })];
  const twice = plain(async (client) => {
    assert.equal(String(client.operatorAccountId), '0.0.1002');
    await handleTransaction(transfer(2), client, {});
    return handleTransaction(transfer(55), client, {}, () => 'Both are paid.');
  });
  const api = from({ plugins: [coreAccountPlugin, ...twice], context: { hooks } });
  await ok(api.call('transfer_hbar_tool', pay(1)));
  await refused(api.call('transfer_hbar_tool', pay(1)), 'ALREADY_PAID');
  const { raw } = await api.call('plain_tool');
  assert.deepEqual([raw.status, seen, await paid(sandbox)], ['PARTIAL', ['transfer_hbar_tool 1', 'plain_tool 2', 'plain_tool 57'], 3]);

  await assert.rejects(api.approve(raw.approvalId, 'the CFO'), /needs a passphrase/);
  owner('approvals', 'approve', raw.approvalId);
  assert.match((await api.call('plain_tool')).humanMessage, /Both are paid/);
  assert.equal(await paid(sandbox), 58);

  const fromFile = from({ guard: undefined, configFile: path.join(cwd, 'hak.toml'), plugins: [coreAccountPlugin] });
  await refused(fromFile.call('transfer_hbar_tool', pay(45)));
  await fromFile.pause('a monitor');
  await refused(api.call('transfer_hbar_tool', pay(2)), 'PAUSED');
  assert.equal(await paid(sandbox), 58);
});

test('the client’s maximum fee holds under a guard', async (t) => {
  const { sandbox, from } = await sealed(t);
  from({}).client.setDefaultMaxTransactionFee(new Hbar(0.6));
  const api = from({ plugins: [coreAccountPlugin] });
  const { transactionId } = await ok(api.call('create_account_tool', {}));
  const { transactions } = await (await fetch(`${sandbox.mirrorUrl}/api/v1/transactions/${transactionId.replace(/@(\d+)\./, '-$1-')}`)).json();
  assert.equal(transactions[0].max_fee, '60000000');
});

test('a plugin that tries to sign for itself gets no further', async (t) => {
  const { sandbox, cwd, from } = await sealed(t);
  const attempt = (execute) => from({ plugins: plain(execute) }).call('plain_tool');
  const direct = await attempt(async (client) => (await transfer(5000).execute(client)).getReceipt(client));
  assert.match(direct.humanMessage, /a guard signs only what goes through handleTransaction/);
  await refused(attempt((client) => client.getOperator().transactionSigner(new Uint8Array(100))), 'TOOL_FAILED');
  await refused(attempt((client) => handleTransaction(transfer(5000), client, {})));
  const takeOver = new AccountUpdateTransaction().setAccountId('0.0.1002').setKey(PrivateKey.generateED25519().publicKey);
  await refused(attempt((client) => handleTransaction(takeOver, client, {})));

  // With the guard's own protocol it can claim what it likes, and is judged on what it sends.
  const [url, token] = JSON.parse(readFileSync(path.join(cwd, 'hak.guard'), 'utf8')).listening;
  const ask = async (request) => (await fetch(`${url}/v1/agent`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify({ protocol: 4, agent: 'default', request }) })).json();
  const frozen = (hbar) => transfer(hbar).setTransactionId(TransactionId.generate('0.0.1002')).setNodeAccountIds([new AccountId(3)]).freeze();
  const body = (hbar) => Buffer.from(frozen(hbar).signableNodeBodyBytesList[0].signableTransactionBodyBytes).toString('base64');
  const plan = (hbar) => ({ bodies: [body(hbar)], independent: false, named_payers: [] });
  const program = { method: 'get_hbar_balance_query_tool', buys: false, takes_key: false, takes_paid_rows: false, takes_scheduling: false, complete_effects: false, fee_estimate: false };
  const call = { method: '', params: '{}', doubles: false, dry_run: false, wants_progress: false };
  const afterSubmit = [{ Clear: plan(5000) }, { Handle: { is_last: true } }];
  let turn = (await ask({ Start: { task: { Call: call }, program } })).Ok;
  while (turn.Step) {
    const { session, step } = turn.Step;
    const answer = step.Stage ? 'Done' : step.Normalise ? { Normalised: null } : 'Build' in step ? { Built: { built: { Plan: plan(1) }, goes_on: true } } : afterSubmit.shift();
    turn = (await ask({ Continue: { session, answer } })).Ok;
  }
  assert.deepEqual([turn.Finished.result[1].raw.errorCode, afterSubmit, await paid(sandbox)], ['POLICY_BLOCKED', [], 0]);
});

test("a purchase is under the guard's hosts and policies, and the program's own", async (t) => {
  const { sandbox, cwd, from, owner } = await sealed(t);
  const seller = await Seller.start(sandbox);
  t.after(() => seller.close());
  const hooks = [rule(AbstractPolicy, { shouldBlockPostCoreAction: ({ effects }) => effects.outflows.HBAR.amount === '3' })];
  const { fetch } = from({ plugins: [x402Plugin], x402: { hosts: [seller.host] }, context: { hooks } });
  await assert.rejects(fetch(seller.url('/a')), { code: 'UNKNOWN_TOOL' });
  const file = path.join(cwd, 'hak.toml');
  writeFileSync(file, `${readFileSync(file, 'utf8')}\n[x402]\nhosts = ["${seller.host}"]`);
  owner('apply');

  const headers = { authorization: 'Bearer s3cret' };
  assert.equal(await (await fetch(seller.url('/a'), { headers })).text(), '/a');
  assert.equal(seller.visits.at(-1).headers.authorization, 'Bearer s3cret');
  seller.offer.amount = '300000000';
  await assert.rejects(fetch(seller.url('/b')), { code: 'POLICY_BLOCKED' });
  seller.offer.amount = '6000000000';
  const { code, idempotencyKey, result } = await fetch(seller.url('/c'), { headers }).catch((error) => error);
  assert.equal(code, 'PENDING_APPROVAL');
  owner('approvals', 'approve', result.raw.approvalId);
  assert.equal(await (await fetch(seller.url('/c'), { headers, idempotencyKey })).text(), '/c');
  assert.equal(await paid(sandbox), 62);

  // Cancelled once the seller has the payment. The retry gets that response, and the next fetch buys again.
  seller.offer.amount = '100000000';
  const cancel = new AbortController();
  seller.server.on('request', (request) => request.headers['payment-signature'] && cancel.abort());
  await assert.rejects(fetch(seller.url('/d'), { signal: cancel.signal }));
  assert.equal(await (await fetch(seller.url('/d'))).text(), '/d');
  assert.equal(await paid(sandbox), 63);
  await fetch(seller.url('/d'));
  assert.equal(await paid(sandbox), 64);
});

// It takes 30 seconds, which is how long the guard waits for a program's hooks.
test('the retry of a fetch whose program died in its last hook pays once', async (t) => {
  const { sandbox, cwd, from, owner } = await sealed(t);
  const seller = await Seller.start(sandbox);
  t.after(() => seller.close());
  const file = path.join(cwd, 'hak.toml');
  writeFileSync(file, `${readFileSync(file, 'utf8')}\n[x402]\nhosts = ["${seller.host}"]`);
  owner('apply');

  const program = `
    import { Client } from '@hiero-ledger/sdk';
    import { AbstractHook, HederaAgentAPI } from 'hak-agent-kit';
    import { x402Plugin } from 'hak-agent-kit/plugins';
    import { rule } from './support.js';
    const [{ nodes, mirrorUrl }, guard, host] = JSON.parse(process.argv[1]);
    const hooks = [rule(AbstractHook, { postToolExecutionHook: () => process.kill(process.pid, 'SIGKILL') })];
    const client = Client.forNetwork(nodes, { scheduleNetworkUpdate: false });
    await HederaAgentAPI.from(client, { guard, mirrorUrl, plugins: [x402Plugin], x402: { hosts: [host] }, context: { hooks } }).fetch('http://' + host + '/a');
    process.exit(0);`;
  const args = ['--input-type=module', '--eval', program, JSON.stringify([sandbox, cwd, seller.host])];
  const [code] = await once(spawn(process.execPath, args, { cwd: new URL('.', import.meta.url), stdio: 'inherit' }), 'close');
  assert.notEqual(code, 0);
  assert.equal(await paid(sandbox), 2);

  const { fetch } = from({ plugins: [x402Plugin], x402: { hosts: [seller.host] } });
  assert.equal(await (await fetch(seller.url('/a'))).text(), '/a');
  assert.deepEqual([await paid(sandbox), seller.visits.length], [2, 2]);
  await fetch(seller.url('/a'));
  assert.equal(await paid(sandbox), 4);
});
