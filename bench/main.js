import assert from 'node:assert/strict';
import os from 'node:os';
import { parseArgs } from 'node:util';

import { attacks } from './attacks/index.js';
import { Harness } from './harness.js';
import { payroll, statement } from './measures/growth.js';
import { guard } from './measures/guard.js';
import { launch } from './measures/launch.js';
import { mainnet } from './measures/mainnet.js';
import { purchases } from './measures/purchases.js';
import { python } from './measures/python.js';
import { trips } from './measures/round-trips.js';
import { distant, mcp, signed, unsigned } from './measures/transfers.js';
import { updatePage } from './report.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    bin: { type: 'string', default: 'target/release' },
    venvs: { type: 'string' },
    rounds: { type: 'string', default: '7' },
    quick: { type: 'boolean' },
    check: { type: 'boolean' },
    update: { type: 'boolean' },
  },
});
// The Python measure runs alone, since it has its own build.
const MEASURES = values.venvs ? { python } : { attacks, launch, mainnet, signed, distant, unsigned, mcp, guard, purchases, payroll, statement, trips };
const settings = { ...values, rounds: Number(values.rounds) };
const names = positionals.length ? positionals : Object.keys(MEASURES);
if (!names.every((name) => Object.hasOwn(MEASURES, name)) || !(settings.rounds > 0) || (values.quick && values.update)) {
  console.error(`usage: bench/run [--rounds N] [--check] [--update | --quick] [${Object.keys(MEASURES).join(' | ')}]...`);
  console.error('       bench/run python [--wheel FILE] [the same options]');
  process.exit(2);
}
assert(Object.values(os.networkInterfaces()).flat().every(({ internal }) => internal), 'this needs loopback alone: run it with bench/offline');

console.log(`${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${os.type()}, Node ${process.version}`);
for (const measure of names) {
  console.error(`measuring: ${measure}`);
  const harness = new Harness(settings);
  const tables = await MEASURES[measure](harness).finally(() => harness.close());
  for (const [name, table] of Object.entries(tables)) {
    console.log(`\n${name}\n\n${table.text}`);
    if (values.update) updatePage(name, table);
    if (values.check && !table.met) process.exitCode = 1;
  }
}
