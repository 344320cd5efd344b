// A statement of 10,000 rows beside one of 1,000. Each row is a payment of its own, with its own call in the journal.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';

import { TRANSFER } from '../harness.js';
import { row } from '../report.js';

const SIZES = { ours: 10_000, official: 1000 };
const IN_FLIGHT = 64;
const MOST = 12;

async function pay(harness, launch, payments) {
  const server = harness.start(launch);
  await server.ask({ jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } } });
  server.write({ jsonrpc: '2.0', method: 'notifications/initialized' });
  let begun = 0;
  const send = () => server.write({ jsonrpc: '2.0', id: ++begun, method: 'tools/call', params: { name: TRANSFER.tool, arguments: { ...TRANSFER.params, transactionMemo: `invoice ${begun}` } } });
  while (begun < IN_FLIGHT) send();
  for (let done = 0; done < payments; done++) {
    const line = await server.readLine();
    assert(line.includes('"status":"SUCCESS"'), line);
    if (begun < payments) send();
  }
  await server.stop();
}

/** It exits 0 only if the rows add up to the mirror node's balance. GNU time gives the peak memory. */
function take({ command, cwd, env }, side) {
  const start = performance.now();
  const { status, stdout, stderr, error } = spawnSync('/usr/bin/time', ['-f', '%M', command, 'statement', '--format', 'csv'], { cwd, env, encoding: 'utf8', maxBuffer: 1 << 28 });
  const milliseconds = performance.now() - start;
  assert.equal(status, 0, error ?? stderr);
  assert.equal(stdout.split('"kit"').length - 1, SIZES[side]);
  return { milliseconds, mebibytes: Number(stderr.trim().split('\n').at(-1)) / 1024 };
}

export async function statement(harness, sandbox) {
  const [ours, official] = sandbox.accounts.map((account) => harness.kits(sandbox, account, { signs: true }).ours.server);
  const sides = { ours, official };
  for (const [side, payments] of Object.entries(SIZES)) await pay(harness, sides[side], payments);
  const samples = await harness.alternate(sides, take);
  const grows = (measure, pick) => {
    const taken = row(measure, samples, pick, { better: 'higher' });
    return { ...taken, met: taken.advantage <= MOST };
  };
  return [grows('`hak statement`, ms', (it) => it.milliseconds), grows('Its peak memory, MiB', (it) => it.mebibytes)];
}
