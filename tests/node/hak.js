// Runs the built `hak` in a folder and a HAK_HOME of its own, which go when the test ends.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const command = process.env.HAK_BIN ?? fileURLToPath(new URL('../../target/debug/hak', import.meta.url));

export const PASSPHRASE = 'correct horse battery staple';

export const pay = (amount, more = {}) => ({
  name: 'transfer_hbar_tool',
  arguments: { transfers: [{ accountId: '0.0.1003', amount }], ...more },
});

export class Hak {
  #cleanUps = [];
  passphrase = PASSPHRASE;

  constructor(t, config = '', env = {}) {
    const cwd = mkdtempSync(path.join(tmpdir(), 'hak-'));
    writeFileSync(path.join(cwd, 'hak.toml'), config);
    this.options = { cwd, env: { HAK_HOME: cwd, ...env } };
    t.after(async () => {
      for (const cleanUp of this.#cleanUps.reverse()) await cleanUp();
      rmSync(cwd, { recursive: true });
    });
  }

  write(name, content) {
    writeFileSync(path.join(this.options.cwd, name), content);
  }

  /** The HBAR that 0.0.1003 has gained. */
  received(...args) {
    return this.run('call', 'get_hbar_balance_query', '{"accountId":"0.0.1003"}', ...args).raw.hbarBalance - 100_000_000;
  }

  /** The JSON that a command prints. */
  run(...args) {
    return JSON.parse(execFileSync(command, [...args, '--json'], { ...this.options, stdio: 'pipe' }));
  }

  /** Runs a command with `lines` as its input, and resolves to its exit code and output. */
  async talk(args, lines) {
    const child = spawn(command, args, this.options);
    child.stdin.on('error', () => {}).end(lines.map((line) => `${line}\n`).join(''));
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code, stdout, stderr };
  }

  /** Starts a server, and resolves to the line that says it is ready, with its `process`. */
  async serve(...args) {
    // A server logs each call.
    const env = { HAK_LOG: 'warn', ...this.options.env };
    const child = spawn(command, [...args, '--json'], { ...this.options, env, stdio: ['pipe', 'pipe', 'inherit'] });
    child.stdin.end(args.includes('--passphrase-stdin') ? `${this.passphrase}\n` : '');
    const closed = once(child, 'close');
    this.#cleanUps.push(() => (child.kill(), closed));
    for await (const line of createInterface({ input: child.stdout })) return { ...JSON.parse(line), process: child, closed };
    throw new Error(`hak ${args.join(' ')} ended before it was ready`);
  }

  /** Runs a command that asks for the owner's passphrase, and then for `more`. */
  async owner(args, ...more) {
    const { code, stdout, stderr } = await this.talk([...args, '--passphrase-stdin', '--json'], [this.passphrase, ...more]);
    if (code !== 0) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  /** Starts the guard of this folder. */
  guard(port = 0) {
    return this.serve('serve', '--listen', String(port), '--passphrase-stdin');
  }

  /** Connects `client` with one SDK's transports: over HTTP if there is a `url`, else on stdio. */
  async connect(sdk, client, { url, headers, args = [] } = {}) {
    const transport = url
      ? new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
      : new sdk.StdioClientTransport({ command, args: ['mcp', ...args], ...this.options, stderr: 'ignore' });
    await client.connect(transport);
    this.#cleanUps.push(() => client.close());
    return client;
  }
}
