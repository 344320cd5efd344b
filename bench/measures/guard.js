// A sealed folder beside one with the key in its environment.
import { execFileSync } from 'node:child_process';

import { GUARDED, MILLISECONDS } from '../harness.js';
import { comparison, number, perSecond, quantile, row, table } from '../report.js';
import { nextTransfer } from '../sandbox.js';

const PASSPHRASE = 'a passphrase for the benchmark\n';
// Enough that most readings come after the guard's memory has levelled off.
const [READINGS, CALLS_EACH] = [10, 30_000];

/** @param {import('../child.js').Launch} launch */
function oneCall({ command, cwd, env }) {
  const [{ tool, params }, start] = [nextTransfer(), performance.now()];
  execFileSync(command, ['call', tool, JSON.stringify(params)], { cwd, env, stdio: 'pipe' });
  return performance.now() - start;
}

/** @param {import('../harness.js').Harness} harness */
export async function guard(harness) {
  const sandbox = await harness.sandbox();
  const [sealed, unsealed] = sandbox.accounts.slice(0, 2).map((account) => harness.kits(sandbox, account, { file: GUARDED }).ours.server);
  execFileSync(sealed.command, ['key', 'seal', '--passphrase-stdin'], { ...sealed, input: PASSPHRASE, stdio: 'pipe' });
  delete sealed.env.HEDERA_PRIVATE_KEY;
  const keeper = harness.start({ ...sealed, args: ['serve', '--listen', '0', '--passphrase-stdin', '--json'] });
  keeper.process.stdin.end(PASSPHRASE);
  await keeper.readLine();

  const single = await harness.alternate({ sealed, unsealed }, oneCall, harness.rounds * 15);

  const pay = (server, inFlight, goesOn) =>
    sandbox.paid(async () => {
      const start = performance.now();
      const calls = await server.repeat(nextTransfer, inFlight, (begun) => goesOn(begun, performance.now() - start));
      return { calls, micros: (performance.now() - start) * 1000 };
    });
  const servers = { sealed: await harness.serve(sealed), unsealed: await harness.serve(unsealed) };
  const take = (inFlight) => harness.alternate(servers, (server) => pay(server, inFlight, (_, elapsed) => elapsed < MILLISECONDS));
  const [many, one] = [await take(64), await take(1)];
  await servers.unsealed.stop();

  const memory = [];
  while (memory.length < READINGS) {
    await pay(servers.sealed, 64, (begun) => begun < CALLS_EACH);
    memory.push(keeper.mebibytes());
  }
  const isSteady = quantile(memory.slice(0, READINGS / 2), 0.5) >= 0.9 * quantile(memory.slice(READINGS / 2), 0.5);
  const rows = [
    row('Confirmed transfers a second through `hak mcp`, 64 in flight', many, perSecond, { better: 'higher', floor: 0.6 }),
    row('The same, one at a time', one, perSecond, { better: 'higher', floor: 0.6 }),
    row('One `hak call`, ms', single, (it) => it, { better: 'lower', floor: 0.67 }),
  ];
  const readings = [["The guard's resident memory, MiB", number(memory[0]), number(memory.at(-1))]];
  return {
    guard: comparison(rows, ['Sealed', 'Unsealed']),
    'guard-memory': table(['Measure', 'After 30,000 payments', 'After 300,000'], readings, isSteady),
  };
}
