// Our Python package beside the official Python kit, each in its own environment.
import assert from 'node:assert/strict';
import { lstatSync, readdirSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { GUARDED, MILLISECONDS, script } from '../harness.js';
import { comparison, perSecond, row } from '../report.js';
import { TRANSFER } from '../sandbox.js';

const PACKAGES = { ours: 'hak_agent_kit', official: 'hedera_agent_kit' };
const WORKER = script('python/worker.py');
const IN_FLIGHT = 64;
const [{ accountId, amount }] = TRANSFER.params.transfers;
const JOB = { tool: TRANSFER.tool, params: { transfers: [{ account_id: accountId, amount }] } };

function start(harness, sandbox, side, account, ...args) {
  const { cwd } = harness.kits(sandbox, account, { file: GUARDED }).ours.worker;
  const env = { HAK_HOME: cwd, BENCH_SETUP: JSON.stringify({ nodes: sandbox.nodes, mirrorUrl: sandbox.mirrorUrl, account }) };
  return harness.start({ command: path.join(harness.venvs, side, 'bin/python'), args: [WORKER, PACKAGES[side], ...args], cwd, env });
}

async function startUp(harness, sandbox) {
  const samples = await harness.alternate(PACKAGES, async (_, side) => {
    const child = start(harness, sandbox, side, sandbox.accounts[0], 'start');
    const report = JSON.parse(await child.readLine());
    await child.closed;
    assert.ok(report.tools >= 40, `${side} built ${report.tools} tools`);
    return report;
  });
  return row('Import and build the core tools, ms', samples, (it) => it.micros / 1000, { better: 'lower', floor: 10 });
}

/** Shares the lanes among the workers, and holds their count against the recipient's balance. */
const paying = (sandbox) => ({ workers, threads }) =>
  sandbox.paid(async () => {
    const job = { ...JOB, milliseconds: MILLISECONDS * 2, inFlight: IN_FLIGHT / workers.length, threads };
    const reports = await Promise.all(workers.map((worker) => worker.ask(job)));
    return { calls: reports.reduce((sum, { calls }) => sum + calls, 0), micros: Math.max(...reports.map(({ micros }) => micros)) };
  });

/** The official kit blocks while it pays, so it is tried with and without threads, in one process and in one for each core. */
async function fastest(workers, pay) {
  const ways = [workers.slice(0, 1), workers].flatMap((some) => [false, true].map((threads) => ({ workers: some, threads, rate: 0 })));
  for (const way of [...ways, ...ways, ...ways]) way.rate = Math.max(way.rate, perSecond(await pay(way)));
  const named = ways.map((way) => ({ ...way, name: `${way.threads ? 'threads' : 'an event loop'} in ${way.workers.length > 1 ? `${way.workers.length} processes` : 'one process'}` }));
  console.error(`official kit, a second: ${named.map(({ name, rate }) => `${name}: ${Math.round(rate)}`).join('; ')}`);
  return named.toSorted((a, b) => b.rate - a.rate)[0];
}

async function transfers(harness, sandbox, type) {
  const [first, ...others] = sandbox.accounts.filter((account) => account.keyType === type && account.accountId !== accountId);
  const processes = 2 ** Math.floor(Math.log2(Math.min(os.availableParallelism(), others.length)));
  const ours = start(harness, sandbox, 'ours', first);
  const theirs = others.slice(0, processes).map((account) => start(harness, sandbox, 'official', account));
  const pay = paying(sandbox);
  const best = await fastest(theirs, pay);
  const take = (official) => harness.alternate({ ours: { workers: [ours] }, official }, pay);
  const [atBest, asWritten] = [await take(best), await take({ workers: theirs.slice(0, 1) })];
  await Promise.all([ours, ...theirs].map((worker) => worker.stop()));
  return [
    row(`Confirmed transfers a second, ${IN_FLIGHT} in flight, ${type}; the official kit on ${best.name}`, atBest, perSecond, { better: 'higher', floor: 5 }),
    row('The same, with both on one event loop', asWritten, perSecond, { better: 'higher' }),
  ];
}

/** The bytes of a folder's files. Links are not followed. */
function sizeOf(file) {
  const stats = lstatSync(file);
  if (!stats.isDirectory()) return stats.isFile() ? stats.size : 0;
  return readdirSync(file).reduce((sum, name) => sum + sizeOf(path.join(file, name)), 0);
}

/** @param {import('../harness.js').Harness} harness */
export async function python(harness) {
  const sandbox = await harness.sandbox();
  const sizes = Object.fromEntries(Object.keys(PACKAGES).map((side) => [side, [sizeOf(path.join(harness.venvs, side))]]));
  const rows = [
    await startUp(harness, sandbox),
    ...(await transfers(harness, sandbox, 'ECDSA')),
    ...(await transfers(harness, sandbox, 'ED25519')),
    row('Installed size, MB', sizes, (bytes) => bytes / 1e6, { better: 'lower', floor: 4 }),
  ];
  return { python: comparison(rows) };
}
