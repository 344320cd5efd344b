// A sealed folder beside one with the key in its environment.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

import { TRANSFER } from '../harness.js';
import { perSecond, row } from '../report.js';
import { guarded, received } from './transfers.js';

const PASSPHRASE = 'a passphrase for the benchmark\n';
const CALLS = 100_000;
const READINGS = 10;

let numbered = 0;
const params = () => ({ ...TRANSFER.params, transactionMemo: String(numbered++) });

/** Calls over stdio, `inFlight` at a time, while `goesOn` holds for the number begun. Each count is held against the ledger. */
async function pay(sandbox, server, inFlight, goesOn) {
  const [before, start] = [await received(sandbox), performance.now()];
  let [begun, calls] = [0, 0];
  const send = () => server.write({ jsonrpc: '2.0', id: ++begun, method: 'tools/call', params: { name: TRANSFER.tool, arguments: params() } });
  while (begun < inFlight) send();
  for (; calls < begun; calls++) {
    const line = await server.readLine();
    assert(line.includes('"status":"SUCCESS"'), line);
    if (goesOn(begun, performance.now() - start)) send();
  }
  const micros = (performance.now() - start) * 1000;
  assert.equal((await received(sandbox)) - before, BigInt(calls) * 1_000_000n);
  return { calls, micros };
}

export async function guard(harness, sandbox) {
  const [ours, official] = sandbox.accounts.map((account) => harness.kits(sandbox, account, guarded).ours.server);
  execFileSync(ours.command, ['key', 'seal', '--passphrase-stdin'], { ...ours, input: PASSPHRASE, stdio: 'pipe' });
  delete ours.env.HEDERA_PRIVATE_KEY;
  const keeper = harness.start({ ...ours, args: ['serve', '--listen', '0', '--passphrase-stdin', '--json'] });
  keeper.process.stdin.end(PASSPHRASE);
  await keeper.readLine();

  const call = ({ command, cwd, env }) => {
    const start = performance.now();
    execFileSync(command, ['call', TRANSFER.tool, JSON.stringify(params())], { cwd, env, stdio: 'pipe' });
    return performance.now() - start;
  };
  const single = await harness.alternate({ ours, official }, call, harness.rounds * 15);

  const servers = { ours: harness.start(ours), official: harness.start(official) };
  for (const server of Object.values(servers)) {
    await server.ask({ jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } } });
    server.write({ jsonrpc: '2.0', method: 'notifications/initialized' });
  }
  const take = (inFlight) => harness.alternate(servers, (server) => pay(sandbox, server, inFlight, (_, elapsed) => elapsed < harness.milliseconds));
  const [many, one] = [await take(64), await take(1)];
  await servers.official.stop();

  const memory = [];
  for (let reading = 0; reading < READINGS; reading++) {
    await pay(sandbox, servers.ours, 64, (begun) => begun < (CALLS / READINGS) * Math.min(1, harness.milliseconds / 1000));
    memory.push(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(keeper.process.pid)])) / 1024);
  }
  console.error(`the guard's MiB after each tenth of the calls: ${memory.map((it) => it.toFixed(1)).join(' ')}`);
  const halves = { ours: memory.slice(READINGS / 2), official: memory.slice(0, READINGS / 2) };
  return [
    row('Confirmed transfers a second over MCP, 64 in flight', many, perSecond, { better: 'higher', floor: 0.6 }),
    row('The same, one at a time', one, perSecond, { better: 'higher', floor: 0.6 }),
    row('One `hak call`, ms', single, (it) => it, { better: 'lower', floor: 0.67 }),
    row("The guard's MiB over 100,000 calls: second half, and first", halves, (it) => it, { better: 'lower', floor: 0.9 }),
  ];
}
