// Builds the package: the native library, then the ES module and CommonJS forms of src/.
// With a path as its argument, it takes that library instead of making a release build.
import { execFileSync } from 'node:child_process';
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

function buildLibrary() {
  const args = ['build', '--release', '--locked', '--package', 'hak-node', '--message-format', 'json-render-diagnostics'];
  const lines = execFileSync('cargo', args, { encoding: 'utf8', maxBuffer: Infinity, stdio: ['ignore', 'pipe', 'inherit'] });
  const messages = lines.trim().split('\n').map((line) => JSON.parse(line));
  return messages.find(({ target }) => target?.name === 'hak_node').filenames[0];
}

const tsc = (...args) => execFileSync(process.execPath, [createRequire(import.meta.url).resolve('typescript/bin/tsc'), ...args], { stdio: 'inherit' });

const library = process.argv[2] ?? buildLibrary();
for (const old of ['hak.node', 'esm', 'cjs']) rmSync(old, { recursive: true, force: true });
copyFileSync(library, 'hak.node');
tsc();
tsc('--module', 'commonjs', '--moduleResolution', 'node10', '--outDir', 'cjs', '--noCheck');
writeFileSync('cjs/package.json', '{ "type": "commonjs" }\n');
