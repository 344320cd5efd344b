import os from 'node:os';
import { parseArgs } from 'node:util';

import { guard } from './measures/guard.js';
import { mainnet } from './measures/mainnet.js';
import { launch, mcp } from './measures/mcp.js';
import { payroll } from './measures/payroll.js';
import { purchases } from './measures/purchases.js';
import { python } from './measures/python.js';
import { roundTrips } from './measures/round-trips.js';
import { statement } from './measures/statement.js';
import { distant, signed, unsigned } from './measures/transfers.js';
import { figures, trips } from './report.js';
import { Harness } from './harness.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    bin: { type: 'string', default: 'target/release' },
    venvs: { type: 'string' },
    rounds: { type: 'string', default: '7' },
    milliseconds: { type: 'string', default: '1000' },
    json: { type: 'boolean' },
    check: { type: 'boolean' },
  },
});
// The Python measure runs alone, since it has its own build and network namespace.
const MEASURES = values.venvs ? { python } : { launch, unsigned, mcp, signed, distant, mainnet, guard, purchases, payroll, statement, trips: roundTrips };
const settings = { bin: values.bin, venvs: values.venvs, rounds: Number(values.rounds), milliseconds: Number(values.milliseconds) };
const names = positionals.length ? positionals : Object.keys(MEASURES);
if (!names.every((name) => Object.hasOwn(MEASURES, name)) || !(settings.rounds > 0 && settings.milliseconds > 0)) {
  console.error(`usage: bench/run [--rounds N] [--milliseconds N] [--json] [--check] [${Object.keys(MEASURES).join(' | ')}]...`);
  console.error('       bench/run python [--wheel FILE] [the same options]');
  process.exit(2);
}

const machine = `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${os.type()}, Node ${process.version}`;
const results = { machine, rows: [], sealed: [], bought: [], grown: [], calls: [] };
for (const name of names) {
  console.error(`measuring: ${name}`);
  const harness = new Harness(settings);
  try {
    const taken = await MEASURES[name](harness, await harness.sandbox(name === 'mainnet' ? { like: name } : {}));
    results[{ trips: 'calls', guard: 'sealed', purchases: 'bought', payroll: 'grown', statement: 'grown' }[name] ?? 'rows'].push(...taken);
  } finally {
    await harness.close();
  }
}

const { rows, sealed, bought, grown, calls } = results;
const parts = [machine, rows.length && figures(rows), sealed.length && figures(sealed, ['Sealed', 'Unsealed']), bought.length && figures(bought, ['A purchase', "A transfer and the seller's two requests"]), grown.length && figures(grown, ['10,000 rows', '1,000 rows'], 'Times as much'), calls.length && trips(calls)];
console.log(values.json ? JSON.stringify(results) : parts.filter(Boolean).join('\n\n'));
if (values.check && ![...rows, ...sealed, ...bought, ...grown].every(({ met }) => met)) process.exitCode = 1;
