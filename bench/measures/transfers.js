// How fast each kit transfers HBAR.
import assert from 'node:assert/strict';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { GUARDED, MILLISECONDS } from '../harness.js';
import { Link } from '../link.js';
import { comparison, perSecond, row } from '../report.js';
import { TRANSFER } from '../sandbox.js';

/** @typedef {import('../harness.js').Harness} Harness */

/** A sampler of signed transfers. Each has a memo of its own, since hak does not repeat a payment. */
const paying = (sandbox, job) => (worker) => sandbox.paid(() => worker.ask({ ...TRANSFER, ...job, numbered: true }));

/** Each kit has a payer of its own, or now and then both would draw the same transaction id. */
function payers(harness, network, [first, second]) {
  const start = (side, account) => harness.start(harness.kits(network, account, { file: GUARDED })[side].worker);
  return { ours: start('ours', first), official: start('official', second) };
}

/** @param {Harness} harness */
export async function signed(harness) {
  const sandbox = await harness.sandbox();
  const rows = [];
  for (const type of ['ECDSA', 'ED25519']) {
    const workers = payers(harness, sandbox, sandbox.accounts.filter(({ keyType }) => keyType === type));
    const take = (inFlight) => harness.alternate(workers, paying(sandbox, { milliseconds: MILLISECONDS, inFlight }));
    const [many, one] = [await take(64), await take(1)];
    rows.push(
      row(`Confirmed transfers a second, 64 in flight, ${type}`, many, perSecond, { better: 'higher', floor: 4 }),
      row(`One at a time, median ms, ${type}`, one, (it) => it.p50 / 1000, { better: 'lower' }),
      row(`One at a time, 99th percentile ms, ${type}`, one, (it) => it.p99 / 1000, { better: 'lower' }),
    );
    await Promise.all(Object.values(workers).map((worker) => worker.stop()));
  }
  return { signed: comparison(rows) };
}

/** @param {Harness} harness */
export async function distant(harness) {
  const sandbox = await harness.sandbox();
  const link = await Link.open(sandbox, { delay: 50, consensus: 3000 });
  try {
    const pay = paying(sandbox, { milliseconds: MILLISECONDS * 5, inFlight: 64 });
    const sample = async (worker) => ({ ...(await pay(worker)), ...link.takeCounts() });
    const samples = await harness.alternate(payers(harness, link, sandbox.accounts), sample, Math.ceil(harness.rounds / 3));
    const rows = [
      row('Confirmed transfers a second, 64 in flight', samples, perSecond, { better: 'higher' }),
      row('One transfer, median ms', samples, (it) => it.p50 / 1000, { better: 'lower' }),
      row('Round trips for each transfer', samples, (it) => (it.node + it.mirror) / it.calls, { better: 'lower' }),
    ];
    return { distant: comparison(rows) };
  } finally {
    link.close();
  }
}

/** @param {Harness} harness */
export async function unsigned(harness) {
  const sandbox = await harness.sandbox();
  const kits = harness.kits(sandbox, sandbox.accounts[0], { signs: false });
  const official = harness.start(kits.official.worker);
  const sample = (worker) => worker.ask({ ...TRANSFER, milliseconds: MILLISECONDS, inFlight: 1 });
  const take = (launch) => harness.alternate({ ours: harness.start(launch), official }, sample);
  const rows = [
    row('Unsigned transfers a second, `hak` from Rust', await take(kits.ours.worker), perSecond, { better: 'higher' }),
    row('The same, `hak` from Node', await take(kits.ours.nodeWorker), perSecond, { better: 'higher' }),
  ];
  return { unsigned: comparison(rows) };
}

/**
 * Unsigned transfers, asked for by the MCP SDK's client.
 * @param {Harness} harness
 */
export async function mcp(harness) {
  const sandbox = await harness.sandbox();
  const kits = harness.kits(sandbox, sandbox.accounts[0], { signs: false });
  const clients = Object.fromEntries(Object.keys(kits).map((side) => [side, new Client({ name: 'bench', version: '1' })]));
  const sample = async (client) => {
    const start = performance.now();
    let calls = 0;
    while (performance.now() - start < MILLISECONDS) {
      const [{ text }] = (await client.callTool({ name: TRANSFER.tool, arguments: TRANSFER.params })).content;
      assert(text.includes('"status":"SUCCESS"') && !text.includes('"replayed"'), text);
      calls++;
    }
    return { calls, micros: (performance.now() - start) * 1000 };
  };
  try {
    for (const [side, client] of Object.entries(clients)) {
      await client.connect(new StdioClientTransport({ ...kits[side].server, stderr: 'ignore' }));
    }
    const samples = await harness.alternate(clients, sample);
    return { mcp: comparison([row('Unsigned transfers a second over MCP', samples, perSecond, { better: 'higher', floor: 1.3 })]) };
  } finally {
    await Promise.all(Object.values(clients).map((client) => client.close()));
  }
}
