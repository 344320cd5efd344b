// Rewrites crates/hak-cli/launch.ld from the functions that `hak mcp` runs until it has listed its tools.
// The argument is the folder of a release `hak` that has its symbols. Needs valgrind and nm.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';

import { Harness } from './harness.js';
import { listTools } from './measures/mcp.js';
import { guarded } from './measures/transfers.js';

const harness = new Harness({ bin: process.argv[2] ?? 'target/release' });
const hak = path.join(harness.bin, 'hak');

async function functionsRun({ cwd, env, args }) {
  const profile = path.join(harness.root, 'callgrind.out');
  const options = ['--tool=callgrind', '--demangle=no', '--compress-strings=no', `--callgrind-out-file=${profile}`];
  const child = harness.start({ command: 'valgrind', args: [...options, hak, ...args], cwd, env: { ...env, PATH: process.env.PATH } });
  await listTools(child);
  child.process.stdin.end();
  await child.closed;
  return readFileSync(profile, 'utf8').match(/(?<=^fn=)[^'\n]+/gm);
}

try {
  const sandbox = await harness.sandbox();
  const server = (setup) => harness.kits(sandbox, sandbox.accounts[0], setup).ours.server;
  const unconfigured = { cwd: harness.root, env: { HAK_HOME: harness.root }, args: ['mcp'] };
  const own = new Set(execFileSync('nm', ['--defined-only', '--just-symbols', hak], { encoding: 'utf8', maxBuffer: 1 << 28 }).split('\n'));
  const patterns = new Set();
  for (const launch of [server({ signs: false }), server(guarded), unconfigured]) {
    // A symbol's hash changes with each build.
    for (const name of await functionsRun(launch)) if (own.has(name)) patterns.add(name.replace(/17h[0-9a-f]{16}E.*/, '17h*'));
  }
  if (!patterns.size) throw new Error(`${hak} has no symbols`);
  const lines = [...patterns].sort().map((pattern) => `.text*.${pattern}`);
  const script = ['/* Written by bench/record-launch.js. See build.rs. */', 'SECTIONS { .text.launch : { *(', ...lines, ') } } INSERT BEFORE .text;', ''];
  writeFileSync(new URL('../crates/hak-cli/launch.ld', import.meta.url), script.join('\n'));
} finally {
  await harness.close();
}
