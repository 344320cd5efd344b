import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Hak, pay } from './hak.js';
import { classic } from './sdks.js';

const CONFIG = `
[http]
allowed_origins = ["https://app.example.com"]

[[policy]]
type = "max_amount"
limits = { HBAR = "100" }

[[policy]]
type = "max_amount"
limits = { HBAR = "50" }
action = "ask"

[agents.payroll]
token_env = "PAYROLL_TOKEN"
tools = ["transfer_hbar_tool"]
policy = [{ type = "budget", limits = { HBAR = "10" }, fees = "5", per = "month" }]

[agents.sales]
token_env = "SALES_TOKEN"

[agents.support]
token_env = "SUPPORT_TOKEN"
`;
const TOKENS = { PAYROLL_TOKEN: 'payroll-0123456789', SALES_TOKEN: 'sales-0123456789ab', SUPPORT_TOKEN: 'support-0123456789' };

test('a missing token, a wrong one, a foreign origin and an oversized body each get their status', async (t) => {
  const { url } = await new Hak(t, CONFIG, TOKENS).serve('mcp', '--http', '127.0.0.1:0');
  const post = (headers, memo = '') =>
    fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: pay(1, { transactionMemo: memo }) }),
    });
  const authorization = `Bearer ${TOKENS.SALES_TOKEN}`;

  for (const refused of [await post({}), await post({ authorization: 'Bearer wrong' })]) {
    assert.equal(refused.status, 401);
    assert.match(refused.headers.get('www-authenticate'), /^Bearer/);
  }
  assert.equal((await post({ authorization, origin: 'https://other.example.com' })).status, 403);
  assert.equal((await post({ authorization }, 'x'.repeat(8 << 20))).status, 413);
  assert.equal((await post({ authorization, origin: 'https://app.example.com' })).status, 200);
});

test('one agent cannot use the tools, budget, approvals or idempotency keys of another', async (t) => {
  const hak = new Hak(t, CONFIG, TOKENS);
  const server = await hak.serve('mcp', '--http', '127.0.0.1:0');
  const connect = (token) => hak.connect(classic, classic.client(), { url: server.url, headers: { authorization: `Bearer ${token}` } });
  const [payroll, sales, support] = await Promise.all(Object.values(TOKENS).map(connect));
  const raw = async (client, call) => (await client.callTool(call)).structuredContent.raw;

  assert.deepEqual((await payroll.listTools()).tools.map(({ name }) => name), ['transfer_hbar_tool']);
  await assert.rejects(payroll.callTool({ name: 'create_topic_tool', arguments: {} }), { code: -32602 });

  const keyed = pay(8, { idempotencyKey: 'invoice-1' });
  const [ofSales, ofPayroll] = [await raw(sales, keyed), await raw(payroll, keyed)];
  assert.deepEqual([ofSales.status, ofPayroll.status], ['SUCCESS', 'SUCCESS']);
  assert.notEqual(ofSales.transactionId, ofPayroll.transactionId);
  assert.equal((await raw(payroll, keyed)).transactionId, ofPayroll.transactionId);

  assert.equal((await raw(payroll, pay(7))).errorCode, 'POLICY_BLOCKED');
  assert.equal((await raw(sales, pay(7))).status, 'SUCCESS');
  assert.equal((await raw(sales, pay(101))).errorCode, 'POLICY_BLOCKED');

  const { approvalId } = await raw(sales, pay(60));
  const status = { name: 'get_call_status_tool', arguments: { id: approvalId } };
  assert.equal((await sales.callTool(status)).isError, false);
  assert.equal((await raw(support, status)).errorCode, 'NOT_FOUND');
  hak.run('approvals', 'approve', approvalId);
  const ofSupport = await raw(support, pay(60));
  assert.equal(ofSupport.status, 'PENDING_APPROVAL');
  assert.notEqual(ofSupport.approvalId, approvalId);
  assert.equal((await raw(sales, pay(60))).status, 'SUCCESS');

  server.process.kill('SIGTERM');
  assert.deepEqual(await server.closed, [0, null]);
  const agents = new Set(hak.run('audit', 'list').map(({ agent }) => agent));
  assert.deepEqual([...agents].sort(), ['payroll', 'sales', 'support']);
});
