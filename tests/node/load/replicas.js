// Replicas on one PostgreSQL. Run it under .ci/checks/postgres, which gives it a server to crash.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

import { pay } from '../hak.js';
import { crowd, isFull, network } from './support.js';

const BUDGET = isFull ? 10_000 : 200;
const PAYMENTS = BUDGET * 1.1;
const MAX_TRIES = 600;
const { HAK_TEST_POSTGRES, HAK_TEST_POSTGRES_CRASH } = process.env;
const CONFIG = `
[store]
url = "${HAK_TEST_POSTGRES}"

[[policy]]
type = "budget"
limits = { HBAR = "${BUDGET}" }
fees = "1000"
per = "24h"`;

for (const count of isFull ? [1, 2, 4] : [2]) {
  test(`${count} of them, with one killed and the database crashed midway, pay each key once and keep the budget`, async (t) => {
    const net = await network(t);
    const start = () => net.hak({ config: CONFIG }).serve('mcp', '--http', '127.0.0.1:0');
    const replicas = await Promise.all(Array.from({ length: count }, start));
    const [ids, began] = [new Map(), performance.now()];
    let retries = 0;

    /** Tries one replica after another until there is a final answer. */
    const settle = async (number, caller) => {
      for (let tried = 0; tried < MAX_TRIES; tried++, retries++) {
        const ask = (request) => caller.call(replicas[(number + tried) % count].url, request).catch(() => ({}));
        const { raw } = await ask(pay(1, { idempotencyKey: `payment ${number}` }));
        if (raw?.status === 'SUCCESS' || raw?.details?.remaining === '0') return raw.transactionId;
        // Every payment here has the same row, so one whose answer a crash has lost holds up the rest until someone asks about it.
        if (raw?.errorCode === 'EARLIER_CALL_OPEN') await ask({ name: 'get_call_status_tool', arguments: { id: raw.details.journalId } });
        await sleep(100);
      }
      assert.fail(`payment ${number} got no final answer`);
    };
    await crowd(64, PAYMENTS, async (number, caller) => {
      if (number === BUDGET * 0.4) {
        t.diagnostic(`${Math.round((number * 1000) / (performance.now() - began))} payments a second before the first fault`);
        replicas[0].process.kill('SIGKILL');
        replicas[0] = await start();
      }
      if (number === BUDGET * 0.7) await promisify(execFile)(HAK_TEST_POSTGRES_CRASH);
      ids.set(number, await settle(number, caller));
    });
    t.diagnostic(`${retries} retries`);

    // Asked again, a key that paid names the same transaction. One that was refused may find room that a void hold gave back.
    await crowd(64, PAYMENTS, async (number, caller) => {
      const id = await settle(number, caller);
      assert.equal(id, ids.get(number) ?? id);
      ids.set(number, id);
    });
    const paid = [...ids.values()].filter(Boolean);
    assert.deepEqual([paid.length, new Set(paid).size, await net.paid()], [BUDGET, BUDGET, BUDGET]);
    const owner = net.hak({ config: CONFIG });
    const { spent, held } = owner.run('budget').find(({ limit, unit }) => unit === 'HBAR' && limit === String(BUDGET));
    assert.deepEqual([spent, held], [String(BUDGET), '0']);
    owner.run('audit', 'verify');
  });
}
