// Writes the `ts` blocks of each page of the manual and the skills to one file, to be compiled and run.
// A `ts no_run` block gets a file of its own, which is only compiled. tests/tasks follows the task pages.
import { mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';

for (const old of ['manual', 'build']) rmSync(old, { recursive: true, force: true });
mkdirSync('manual');
const pages = ['docs', 'skills'].flatMap((top) => readdirSync(`../../${top}`, { recursive: true }).map((page) => `${top}/${page}`));
for (const page of pages.filter((name) => name.endsWith('.md') && !name.startsWith('docs/tasks/'))) {
  const blocks = [...readFileSync(`../../${page}`, 'utf8').matchAll(/^```ts( no_run)?\n(.*?)^```/gms)];
  const name = `manual/${page.slice(0, -3).replace(/\W/g, '-')}`;
  const run = blocks.filter(([, noRun]) => !noRun).map(([, , code]) => code);
  if (run.length > 0) writeFileSync(`${name}.run.ts`, run.join('\n'));
  blocks.filter(([, noRun]) => noRun).forEach(([, , code], index) => writeFileSync(`${name}-${index}.ts`, code));
}
