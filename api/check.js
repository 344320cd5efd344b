// Compares the public surface with the lists beside this file. With --update it adds what is new,
// and drops what removals.js lets go. Any other line that is gone is a break, and stays a failure.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

import { RELEASE, judge, manualAt } from './removals.js';
import * as surfaces from './surfaces.js';

const update = process.argv.includes('--update');
const textOf = (file) => (existsSync(file) ? readFileSync(file, 'utf8') : '');
const changelog = textOf(new URL('../CHANGELOG.md', import.meta.url));
const cleanUps = [];
let manual;
try {
  for (const [name, read] of Object.entries(surfaces)) {
    const file = new URL(`${name}.txt`, import.meta.url);
    const kept = new Set(textOf(file).split('\n').filter(Boolean));
    const present = new Set(await read({ after: (cleanUp) => cleanUps.push(cleanUp) }));
    const [notes, problems] = [[], []];
    for (const line of [...kept].filter((one) => !present.has(one))) {
      manual ??= manualAt(RELEASE, new URL('..', import.meta.url));
      const { allowed, missing } = judge(name, line, { present, manual, changelog });
      if (allowed) {
        kept.delete(line);
        notes.push(`gone, and ${allowed}: ${line}`);
      } else {
        problems.push(`gone, which breaks programs; put it back, or name ${missing.map((word) => `\`${word}\``).join(' and ')} in a step of CHANGELOG.md: ${line}`);
      }
    }
    const added = [...present].filter((line) => !kept.has(line));
    if (update) writeFileSync(file, `${[...kept, ...added].sort().join('\n')}\n`);
    else problems.push(...added.map((line) => `new; run with --update: ${line}`));
    console.log([`${name}: ${present.size} lines`, ...notes, ...problems].join('\n  '));
    if (problems.length > 0) process.exitCode = 1;
  }
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
}
