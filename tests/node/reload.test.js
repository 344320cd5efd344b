// Edits of the configuration under a running server, with the official MCP client.
import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Client, Hbar, PrivateKey, TransferTransaction } from '@hiero-ledger/sdk';

import { Hak, pay } from './hak.js';
import { classic } from './sdks.js';

const cap = (hbar, more = '') => `[[policy]]\ntype = "max_amount"\nlimits = { HBAR = "${hbar}" }\n${more}\n`;
const asking = (hbar) => cap(hbar) + cap(50, 'name = "large"\naction = "ask"');
const BALANCE = { name: 'get_hbar_balance_query_tool', arguments: {} };

const call = async (client, request) => (await client.callTool(request)).structuredContent;
const limits = async (client) => JSON.stringify((await call(client, { name: 'get_limits_tool', arguments: {} })).raw.policies);
const status = async (client, request) => call(client, request).then(({ raw }) => raw.errorCode ?? raw.status);

async function blocked(client, request, why) {
  const { raw, humanMessage } = await call(client, request);
  assert.equal(raw.errorCode, 'INVALID_CONFIG', humanMessage);
  assert.match(humanMessage, why);
}

async function openConsole(hak) {
  const { url, link } = await hak.serve('console', '--port', '0');
  return async (route, body) => {
    const reply = await fetch(`${url}api/${route}`, { method: body === undefined ? 'GET' : 'POST', body, headers: { authorization: `Bearer ${link.split('=')[1]}` } });
    return reply.ok ? reply.json() : { refused: await reply.text() };
  };
}

for (const transport of ['stdio', 'HTTP']) {
  test(`${transport}: the next call is judged by the edited file, and budgets carry on`, async (t) => {
    const budget = '[[policy]]\ntype = "budget"\nlimits = { HBAR = "70" }\nfees = "9"\nper = "24h"\n';
    const hak = new Hak(t, `[store]\nurl = "memory"\n${budget}${cap(99)}`);
    const file = path.join(hak.options.cwd, 'hak.toml');
    const edit = (policy) => hak.write('hak.toml', `[store]\nurl = "memory"\n${budget}${policy}`);
    const client = await hak.connect(classic, classic.client(), transport === 'HTTP' ? await hak.serve('mcp', '--http', '0') : {});
    assert.equal(await status(client, pay(40)), 'SUCCESS');

    // The same length and the same time.
    const { atime, mtime } = statSync(file);
    edit(cap(11));
    utimesSync(file, atime, mtime);
    assert.equal(await status(client, pay(20)), 'POLICY_BLOCKED');
    assert.match(await limits(client), /11 HBAR/);

    hak.write('new', `[store]\nurl = "memory"\n[[policy]]\ntype = "block_recipients"\naccounts = ["0.0.1003"]`);
    renameSync(path.join(hak.options.cwd, 'new'), file);
    assert.equal(await status(client, pay(1)), 'POLICY_BLOCKED');

    edit(cap(99));
    assert.deepEqual([await status(client, pay(31)), await status(client, pay(30))], ['POLICY_BLOCKED', 'SUCCESS']);
    hak.write('hak.toml', 'tools = ["get_hbar_balance_query"]\n[store]\nurl = "memory"');
    await assert.rejects(client.callTool(pay(2)), { code: -32602 });
    assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), [BALANCE.name]);
    assert.equal(hak.received(), 70);
  });
}

test('a file that cannot be used blocks signing and says why, until it is mended', async (t) => {
  const hak = new Hak(t, cap(99));
  const file = path.join(hak.options.cwd, 'hak.toml');
  const client = await hak.connect(classic, classic.client());
  const first = pay(1, { idempotencyKey: 'first' });
  await call(client, first);
  const write = (text) => () => hak.write('hak.toml', text);
  const edits = [
    [write(cap(99).replace('limits', 'limit')), /hak\.toml line 3/],
    [write(cap(99, 'tools = ["transfer_hbra"]')), /transfer_hbra/],
    [write(''), /is empty/],
    [write(Buffer.from([0x23, 0xe9])), /UTF-8/],
    [() => rmSync(file), /no such file/],
    [() => (rmSync(file), mkdirSync(file)), /cannot read/],
    [write(`mode = "return_bytes"\n${cap(99)}`), /mode .*restart/],
    [write(`[network]\nname = "local"\n${cap(99)}`), /network .*restart/],
    [write(`[store]\nurl = "memory"\n${cap(99)}`), /store .*restart/],
    [() => hak.write('.env', 'HEDERA_NETWORK=sandbox\nHEDERA_ACCOUNT_ID=0.0.1005'), /account .*restart/],
  ];
  for (const [index, [edit, why]] of edits.entries()) {
    edit();
    await blocked(client, pay(5), why);
    assert.equal(await status(client, BALANCE), 'SUCCESS');
    assert.match(await limits(client), why);
    assert.equal((await call(client, first)).raw.replayed, true);
    for (const name of ['hak.toml', '.env']) rmSync(path.join(hak.options.cwd, name), { recursive: true, force: true });
    hak.write('hak.toml', cap(99));
    assert.equal(await status(client, pay(1, { idempotencyKey: `after edit ${index}` })), 'SUCCESS');
  }
  assert.equal(hak.received(), 1 + edits.length);
});

test('a file that appears after start-up counts, and then cannot vanish or be emptied', async (t) => {
  for (const undo of [rmSync, (file) => writeFileSync(file, '')]) {
    const hak = new Hak(t);
    const file = path.join(hak.options.cwd, 'hak.toml');
    undo(file);
    const client = await hak.connect(classic, classic.client());
    assert.equal(await status(client, pay(40)), 'SUCCESS');
    hak.write('hak.toml', cap(1));
    assert.equal(await status(client, pay(41)), 'POLICY_BLOCKED');
    undo(file);
    await blocked(client, pay(42), /hak\.toml/);
    hak.write('hak.toml', cap(1));
    assert.equal(hak.received(), 40);
  }
});

test('the console judges an earlier approval by the new file, and a broken file uses none up', async (t) => {
  const hak = new Hak(t, asking(100));
  const [client, api] = [await hak.connect(classic, classic.client()), await openConsole(hak)];
  const ids = [];
  for (const amount of [60, 70, 80]) ids.push((await call(client, pay(amount))).raw.approvalId);
  const approve = (index) => api(`approvals/${ids[index]}/approve`, '');
  const dryRun = (agent) => api(`dry-run/${agent}/transfer_hbar_tool`, JSON.stringify(pay(40).arguments));

  hak.write('hak.toml', asking(1));
  assert.equal((await approve(0)).result.raw.errorCode, 'POLICY_BLOCKED');
  assert.equal((await dryRun('default')).raw.decision, 'block');
  assert.match((await api('policies'))[0].policies[0].description, /\b1 HBAR/);

  hak.write('hak.toml', 'policy = [');
  assert.match((await approve(1)).refused, /hak\.toml line 1/);
  assert.match((await dryRun('default')).humanMessage, /hak\.toml line 1/);
  assert.match((await api('overview')).problem, /hak\.toml line 1/);

  hak.write('hak.toml', `${asking(90)}[agents.new]\npolicy = [{ type = "max_amount", limits = { HBAR = "2" } }]`);
  assert.equal((await dryRun('new')).raw.decision, 'block');
  assert.equal((await approve(1)).result.raw.status, 'SUCCESS');
  assert.equal(hak.run('approvals', 'approve', ids[2]).raw.status, 'SUCCESS');
  assert.equal(hak.received(), 150);
});

test('the console does not carry out an approval whose tool or agent has been taken away', async (t) => {
  const rules = `${asking(100)}[agents.buyer]\n`;
  for (const edited of [`plugins = ["guard"]\n${rules}`, `tools = []\n${rules}`, `read_only = true\n${rules}`, asking(100)]) {
    const hak = new Hak(t, rules, { HAK_LOG: 'error' });
    const [client, api] = [await hak.connect(classic, classic.client(), { args: ['--agent', 'buyer'] }), await openConsole(hak)];
    const { approvalId } = (await call(client, pay(60))).raw;
    hak.write('hak.toml', edited);
    await api(`approvals/${approvalId}/approve`, '');
    await assert.rejects(client.callTool(pay(60)), { code: -32602 });
    hak.write('other.toml', '');
    assert.equal(hak.received('--config', 'other.toml'), 0, edited);
  }
});

test('the sweep leaves a granted approval while the file is broken, then judges it by the mended one', async (t) => {
  const hak = new Hak(t, asking(100));
  const client = await hak.connect(classic, classic.client());
  hak.write('other.toml', '# With other policies, it can only record a decision.');
  const other = (...args) => hak.run(...args, '--config', 'other.toml');
  const ids = [(await call(client, pay(60))).raw.approvalId, (await call(client, pay(90))).raw.approvalId];
  hak.write('hak.toml', 'policy = [');
  ids.forEach((id) => other('approvals', 'approve', id));
  await blocked(client, pay(60), /approval has not been used up/);
  // The first sweep comes a second after start-up.
  await sleep(2000);
  const states = () => Promise.all(ids.map(async (id) => (await call(client, { name: 'get_call_status_tool', arguments: { id } })).raw.outcome));
  assert.deepEqual(await states(), ['APPROVED', 'APPROVED']);

  hak.write('hak.toml', asking(70));
  while ((await states()).some((state) => !['SUCCESS', 'ERROR'].includes(state))) await sleep(500);
  assert.equal(hak.received(), 60);
});

test('an edit made while the form is open decides what the user’s yes does', async (t) => {
  const elicit = '[approvals]\nelicit = true\n';
  for (const [edited, outcome] of [[elicit + asking(1), 'POLICY_BLOCKED'], [asking(100), 'PENDING_APPROVAL'], ['policy = [', 'INVALID_CONFIG']]) {
    const hak = new Hak(t, elicit + asking(100));
    const client = classic.client({ elicitation: { form: {} } });
    client.setRequestHandler(classic.elicitation, () => (hak.write('hak.toml', edited), { action: 'accept', content: { approve: true } }));
    await hak.connect(classic, client);
    assert.equal(await status(client, pay(60)), outcome);
    hak.write('other.toml', '');
    assert.equal(hak.received('--config', 'other.toml'), 0);
  }
});

test('over HTTP an agent or token that is taken away stops at once, and one that is added needs a restart', async (t) => {
  const agent = (name, more = '') => `[agents.${name}]\ntoken_env = "${name}"\n${more}\n`;
  const hak = new Hak(t, agent('A') + agent('B'), { A: 'token-a', C: 'token-c', HAK_LOG: 'error' });
  hak.write('.env', 'B=token-b');
  const { url } = await hak.serve('mcp', '--http', '0');
  const [a, b] = await Promise.all(['a', 'b'].map((name) => hak.connect(classic, classic.client(), { url, headers: { authorization: `Bearer token-${name}` } })));

  hak.write('hak.toml', agent('A', 'policy = [{ type = "max_amount", limits = { HBAR = "2" } }]'));
  await assert.rejects(b.callTool(pay(10)), /no longer/);
  await assert.rejects(b.callTool(BALANCE), /no longer/);
  assert.deepEqual([await status(a, pay(3)), await status(a, pay(2))], ['POLICY_BLOCKED', 'SUCCESS']);

  hak.write('hak.toml', agent('A') + agent('B') + agent('C'));
  await blocked(a, pay(20), /restart/);
  hak.write('hak.toml', agent('A') + agent('B'));
  assert.equal(await status(b, pay(5)), 'SUCCESS');
  hak.write('.env', 'B=another-token');
  await assert.rejects(b.callTool(pay(30)), /restart/);
  assert.equal(hak.received(), 7);
});

test('on a stand-in for mainnet, HTTP needs a token and no edit lifts the guard', async (t) => {
  const sandbox = await new Hak(t).serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0');
  const [[address, node]] = Object.entries(sandbox.nodes);
  const [key, [funder]] = [PrivateKey.generateECDSA(), sandbox.accounts];
  const sdk = Client.forNetwork(sandbox.nodes, { scheduleNetworkUpdate: false }).setOperator(funder.accountId, PrivateKey.fromStringECDSA(funder.privateKey));
  t.after(() => sdk.close());
  const alias = key.publicKey.toEvmAddress();
  const funding = new TransferTransaction().addHbarTransfer(funder.accountId, new Hbar(-500)).addHbarTransfer(key.publicKey.toAccountId(0, 0), new Hbar(500));
  await (await funding.execute(sdk)).getReceipt(sdk);
  const { account } = await (await fetch(`${sandbox.mirrorUrl}/api/v1/accounts/0x${alias}`)).json();

  const network = `[network]\nname = "mainnet"\nnodes = { "${address}" = "${node}" }\nmirror_url = "${sandbox.mirrorUrl}"\n`;
  const budget = '[[policy]]\ntype = "budget"\nlimits = { HBAR = "10" }\nper = "24h"\n';
  const hak = new Hak(t, network + budget, { HEDERA_ACCOUNT_ID: account, HEDERA_PRIVATE_KEY: key.toStringDer(), HAK_LOG: 'error' });
  const open = await hak.talk(['mcp', '--http', '0'], []);
  assert.equal(open.code, 2);
  assert.match(open.stderr, /HAK_HTTP_TOKEN/);

  const client = await hak.connect(classic, classic.client());
  assert.equal(await status(client, pay(3)), 'SUCCESS');
  hak.write('hak.toml', network + cap(50));
  await blocked(client, pay(40), /needs a budget/);

  hak.write('hak.toml', `read_only = true\n${network}`);
  const reader = await hak.connect(classic, classic.client(), await hak.serve('mcp', '--http', '0'));
  hak.write('hak.toml', network + budget);
  await assert.rejects(reader.callTool(pay(4)), /restart/);
  assert.equal(hak.received(), 3);
});
