// Each kit in process, transferring HBAR.
import assert from 'node:assert/strict';

import { Link } from '../link.js';
import { perSecond, row } from '../report.js';
import { TRANSFER } from '../harness.js';

const POLICIES = [
  'type = "reject_tools"\ntools = ["delete_account_tool"]',
  'type = "max_recipients"\nmax = 5',
  'type = "max_amount"\nlimits = { HBAR = "100" }',
  'type = "allow_recipients"\naccounts = ["0.0.1011"]',
  'type = "rate_limit"\nmax = 100000000\nper = "1h"',
  'type = "budget"\nlimits = { HBAR = "50000000" }\nper = "24h"',
];
export const guarded = { signs: true, policies: POLICIES.map((policy) => `[[policy]]\n${policy}`).join('\n') };

export async function received({ mirrorUrl }) {
  const response = await fetch(`${mirrorUrl}/api/v1/accounts/${TRANSFER.params.transfers[0].accountId}?transactions=false`);
  return BigInt(/"balance":\s*(\d+)/.exec(await response.text())[1]);
}

/** A sampler that holds each count of transfers against the recipient's balance. Each has a memo of its own, since hak does not repeat a payment. */
const paying = (sandbox, job) => async (worker) => {
  const before = await received(sandbox);
  const report = await worker.ask({ ...TRANSFER, ...job, numbered: true });
  assert.equal((await received(sandbox)) - before, BigInt(report.calls) * 1_000_000n);
  return report;
};

/** Each kit has a payer of its own, or now and then both would draw the same transaction id. */
function payers(harness, network, [first, second]) {
  return harness.workers({ ours: harness.kits(network, first, guarded).ours, official: harness.kits(network, second, guarded).official });
}

export async function unsigned(harness, sandbox) {
  const kits = harness.kits(sandbox, sandbox.accounts[0], { signs: false });
  const workers = harness.workers(kits);
  const take = (sides) => harness.alternate(sides, (it) => it.ask({ ...TRANSFER, milliseconds: harness.milliseconds, inFlight: 1 }));
  return [
    row('Unsigned transfers a second, in process', await take(workers), perSecond, { better: 'higher' }),
    row('The same from Node', await take({ ...workers, ours: harness.start(kits.ours.nodeWorker) }), perSecond, { better: 'higher' }),
  ];
}

export async function signed(harness, sandbox) {
  const rows = [];
  for (const type of ['ECDSA', 'ED25519']) {
    const workers = payers(harness, sandbox, sandbox.accounts.filter(({ keyType }) => keyType === type));
    const take = (inFlight) => harness.alternate(workers, paying(sandbox, { milliseconds: harness.milliseconds, inFlight }));
    const [many, one] = [await take(64), await take(1)];
    rows.push(
      row(`Confirmed transfers a second, 64 in flight, ${type}`, many, perSecond, { better: 'higher', floor: 4 }),
      row(`One at a time, median ms, ${type}`, one, (it) => it.p50 / 1000, { better: 'lower' }),
      row(`One at a time, 99th percentile ms, ${type}`, one, (it) => it.p99 / 1000, { better: 'lower' }),
    );
    await Promise.all(Object.values(workers).map((worker) => worker.stop()));
  }
  return rows;
}

export async function distant(harness, sandbox) {
  const link = await Link.open(sandbox, { delay: 50, consensus: 3000 });
  try {
    const workers = payers(harness, link, sandbox.accounts);
    const pay = paying(sandbox, { milliseconds: harness.milliseconds * 5, inFlight: 64 });
    const sample = async (worker) => ({ ...(await pay(worker)), ...link.takeCounts() });
    const samples = await harness.alternate(workers, sample, Math.ceil(harness.rounds / 3));
    return [
      row('Distant network: confirmed transfers a second, 64 in flight', samples, perSecond, { better: 'higher' }),
      row('Distant network: median ms', samples, (it) => it.p50 / 1000, { better: 'lower' }),
      row('Distant network: round trips a transfer', samples, (it) => (it.node + it.mirror) / it.calls, { better: 'lower' }),
    ];
  } finally {
    link.close();
  }
}
