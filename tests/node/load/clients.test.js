// Many MCP clients on one server.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { pay } from '../hak.js';
import { Caller, crowd, isFull, mebibytesOf, network } from './support.js';

const [CLIENTS, CALLS] = isFull ? [1000, 1_000_000] : [200, 3000];
const CONFIG = `
[[policy]]
type = "max_amount"
limits = { HBAR = "100" }

[[policy]]
type = "budget"
limits = { HBAR = "1000000" }
per = "24h"`;

test(`${CLIENTS} clients make ${CALLS} calls, and each gets its own right answer`, async (t) => {
  const net = await network(t);
  const hak = net.hak({ config: CONFIG });
  const server = await hak.serve('mcp', '--http', '127.0.0.1:0');
  const [ids, memory, began] = [new Set(), Array(10).fill(0), performance.now()];
  // The allocator gives freed pages back every second or so, so one reading says little.
  const measure = (tenth) => (memory[tenth] = Math.max(memory[tenth], mebibytesOf(server.process)));

  // Of every ten calls one pays, four are refused and five are queries.
  await crowd(CLIENTS, CALLS, async (number, caller) => {
    if (number % 300 === 0) measure(Math.floor((number * 10) / CALLS));
    if (number % 10 === 0) {
      const { raw } = await caller.call(server.url, pay(1, { idempotencyKey: `payment ${number}` }));
      assert.equal(raw.status, 'SUCCESS', JSON.stringify(raw));
      ids.add(raw.transactionId);
    } else if (number % 10 < 5) {
      const { raw } = await caller.call(server.url, pay(101 + number));
      assert.deepEqual([raw.errorCode, raw.details.actual], ['POLICY_BLOCKED', String(101 + number)]);
    } else {
      const accountId = `0.0.${1014 + (number % 10)}`;
      const { raw } = await caller.call(server.url, { name: 'get_hbar_balance_query_tool', arguments: { accountId } });
      assert.deepEqual([raw.accountId, raw.hbarBalance], [accountId, '100000000'], JSON.stringify(raw));
    }
  });
  t.diagnostic(`${Math.round((CALLS * 1000) / (performance.now() - began))} calls a second; peak MiB in each tenth: ${memory.join(', ')}`);

  assert.deepEqual([ids.size, await net.paid()], [CALLS / 10, CALLS / 10]);
  server.process.kill();
  await server.closed;
  assert.equal(hak.run('audit', 'verify').entries, CALLS);
  if (isFull) assert.ok(Math.max(...memory.slice(2)) <= memory[1] * 1.25, 'memory grew');
});

test('calls past the limit are refused clearly, and pay nothing', async (t) => {
  const net = await network(t);
  const { url } = await net.hak().serve('mcp', '--http', '127.0.0.1:0', '--max-calls', '8');
  await net.control('POST', 'faults', { type: 'receiptsUnavailable', count: 4294967295 });
  await net.control('POST', 'faults', { type: 'mirrorDown', count: 4294967295 });
  let [refused, paid] = [0, 0];
  await crowd(CLIENTS, CLIENTS, async (number, caller) => {
    const { status, headers, raw, error } = await caller.call(url, pay(1, { idempotencyKey: `payment ${number}` }));
    if (status === 200) return void (paid += Number(raw.status === 'SUCCESS'));
    assert.deepEqual([status, error.code, 'retry-after' in headers], [429, -32005, true]);
    if (++refused === CLIENTS - 8) await net.control('DELETE', 'faults');
  });
  assert.deepEqual([refused, paid, await net.paid()], [CLIENTS - 8, 8, 8]);
  const caller = new Caller();
  t.after(() => caller.close());
  assert.equal((await caller.call(url, pay(2))).raw.status, 'SUCCESS');
});
