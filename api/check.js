// Compares the public surface with the lists beside this file. With --update it adds what is new.
// A line that is gone is a break, and stays a failure.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

import * as surfaces from './surfaces.js';

const update = process.argv.includes('--update');
const cleanUps = [];
try {
  for (const [name, read] of Object.entries(surfaces)) {
    const file = new URL(`${name}.txt`, import.meta.url);
    const kept = new Set(existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : []);
    const found = new Set(await read({ after: (cleanUp) => cleanUps.push(cleanUp) }));
    const [gone, added] = [[...kept].filter((line) => !found.has(line)), [...found].filter((line) => !kept.has(line))];
    if (update) writeFileSync(file, `${[...kept, ...added].sort().join('\n')}\n`);
    const problems = [...gone.map((line) => `gone, which breaks programs: ${line}`), ...(update ? [] : added.map((line) => `new; run with --update: ${line}`))];
    console.log(`${name}: ${found.size} lines${problems.map((problem) => `\n  ${problem}`).join('')}`);
    if (problems.length > 0) process.exitCode = 1;
  }
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}
