// `fetch`, against a seller on this machine.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { AbstractPolicy, HederaAgentAPI, PurchaseError, Sandbox } from 'hak-agent-kit';
import { x402Plugin } from 'hak-agent-kit/plugins';

import { Seller } from '../../../tests/node/seller.js';
import { paid, rule } from './support.js';

async function market(t, hooks = []) {
  const sandbox = new Sandbox();
  const seller = await Seller.start(sandbox);
  const api = HederaAgentAPI.from(sandbox.client(), { plugins: [x402Plugin], x402: { hosts: [seller.host] }, context: { hooks } });
  t.after(async () => (await api.shutdown(), seller.close(), sandbox.close()));
  return { sandbox, seller, fetch: api.fetch };
}

test('each fetch is a purchase, and takes and gives what the standard one does', async (t) => {
  const { sandbox, seller, fetch } = await market(t);
  const bytes = Buffer.alloc(100_000, 0xfe);
  seller.goods = () => bytes;
  for (const input of [seller.url('/a'), new URL(seller.url('/a')), new Request(seller.url('/a'))]) {
    const response = await fetch(input, { method: 'PUT', body: new URLSearchParams({ q: 'rain' }), headers: [['X-Key', 's3cret']] });
    assert.deepEqual([response.ok, response.url, response.headers.get('content-type')], [true, seller.url('/a'), 'text/plain']);
    assert.deepEqual(Buffer.from(await response.arrayBuffer()), bytes);
    assert.deepEqual({ ...response.purchase, transactionId: '' }, { amount: '2', asset: 'HBAR', payTo: '0.0.1003', transactionId: '', settled: true });
  }
  const { method, body, headers } = seller.visits.at(-1);
  assert.deepEqual([method, body, headers['x-key'], await paid(sandbox)], ['PUT', 'q=rain', 's3cret', 6]);
});

test('a failure has the key that goes on with the same purchase', async (t) => {
  const { sandbox, seller, fetch } = await market(t);
  seller.script = ['keeps', 'takes'];
  const { idempotencyKey, code } = await fetch(seller.url('/a')).catch((error) => error);
  assert.equal(code, 'UNKNOWN');
  await assert.rejects(fetch(seller.url('/a'), { idempotencyKey }), (error) => error instanceof PurchaseError && error.code === 'PAID_NOT_DELIVERED');
  for (let time = 0; time < 2; time++) assert.equal(await (await fetch(seller.url('/a'), { idempotencyKey })).text(), '/a');
  const body = new FormData();
  body.set('question', 'rain');
  for (let time = 0; time < 2; time++) await fetch(seller.url('/form'), { method: 'POST', body, idempotencyKey: 'form' });
  const sent = seller.visits.at(-1);
  assert.equal((await new Response(sent.body, { headers: { 'content-type': sent.headers['content-type'] } }).formData()).get('question'), 'rain');
  await assert.rejects(fetch(seller.url('/b'), { maxAmount: 1 }), { code: 'PRICE_TOO_HIGH' });
  await assert.rejects(fetch(seller.url('/b'), { signal: AbortSignal.abort() }), { name: 'AbortError' });
  await assert.rejects(fetch('http://127.0.0.1:1/'), { code: 'POLICY_BLOCKED' });
  assert.equal(await paid(sandbox), 4);
});

test('a retry with no key continues an open purchase, although its form has a new boundary', async (t) => {
  const { sandbox, seller, fetch } = await market(t);
  seller.script = ['keeps', 'takes'];
  const body = new FormData();
  body.set('question', 'rain');
  const post = () => fetch(seller.url('/a'), { method: 'POST', body, maxAmount: 2, asset: 'HBAR' });
  await assert.rejects(post(), { code: 'UNKNOWN' });
  await assert.rejects(post(), { code: 'PAID_NOT_DELIVERED' });
  await post();
  await assert.rejects(fetch(seller.url('/b'), { maxAmount: 2, asset: '0.0.5005' }), { code: 'PRICE_TOO_HIGH' });
  assert.equal(await paid(sandbox), 2);
});

test('a body that is too long is refused before the seller is asked', async (t) => {
  const { sandbox, seller, fetch } = await market(t);
  const post = (bytes) => fetch(seller.url('/a'), { method: 'POST', body: Buffer.alloc(bytes, 'a') });
  await assert.rejects(post(800_000), { code: 'INVALID_PARAMS', message: /the limit is/ });
  assert.deepEqual([seller.visits.length, await paid(sandbox)], [0, 0]);
  await post(750_000);
  assert.deepEqual([seller.visits.at(-1).body.length, await paid(sandbox)], [750_000, 2]);
});

test("the program's own policy judges the price", async (t) => {
  const { sandbox, seller, fetch } = await market(t, [rule(AbstractPolicy, { shouldBlockPostCoreAction: ({ effects }) => effects.outflows.HBAR.amount > 1 })]);
  await assert.rejects(fetch(seller.url('/a')), { code: 'POLICY_BLOCKED' });
  seller.offer.amount = '100000000';
  await fetch(seller.url('/a'));
  assert.equal(await paid(sandbox), 1);
});
