// Builds the package: the native library and `hak`, then the ES module and CommonJS forms of src/.
// With a folder as its argument, it takes the first two from there instead of making a release build.
import { execFileSync } from 'node:child_process';
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

const [LIBRARY, PROGRAM] = { darwin: ['libhak_node.dylib', 'hak'], win32: ['hak_node.dll', 'hak.exe'] }[process.platform] ?? ['libhak_node.so', 'hak'];

function buildNative() {
  const packages = ['--package', 'hak-node', '--package', 'hak-cli'];
  execFileSync('cargo', ['build', '--release', '--locked', '--config', 'small.toml', ...packages], { stdio: 'inherit' });
  const metadata = JSON.parse(execFileSync('cargo', ['metadata', '--format-version', '1', '--no-deps']));
  return path.join(metadata.target_directory, 'release');
}

const tsc = (...args) => execFileSync(process.execPath, [createRequire(import.meta.url).resolve('typescript/bin/tsc'), ...args], { stdio: 'inherit' });

const folder = process.argv[2] ?? buildNative();
for (const old of ['hak.node', PROGRAM, 'esm', 'cjs']) rmSync(old, { recursive: true, force: true });
copyFileSync(path.join(folder, LIBRARY), 'hak.node');
copyFileSync(path.join(folder, PROGRAM), PROGRAM);
copyFileSync('../../LICENSE', 'LICENSE');
tsc();
tsc('--module', 'commonjs', '--moduleResolution', 'node10', '--outDir', 'cjs', '--noCheck');
writeFileSync('cjs/package.json', '{ "type": "commonjs" }\n');
