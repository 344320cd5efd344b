// Starts the sandbox, and each kit as an MCP server or an in-process worker.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const TRANSFER = { tool: 'transfer_hbar_tool', params: { transfers: [{ accountId: '0.0.1011', amount: 0.01 }] } };

const script = (name) => fileURLToPath(new URL(name, import.meta.url));

/** A child process that reads and writes a JSON value to a line. */
export class Child {
  constructor({ command, args = [], cwd, env }) {
    this.process = spawn(command, args, { cwd, env, stdio: ['pipe', 'pipe', 'pipe'] });
    this.lines = createInterface({ input: this.process.stdout })[Symbol.asyncIterator]();
    this.closed = once(this.process, 'close');
    this.log = '';
    this.process.stderr.on('data', (text) => (this.log = (this.log + text).slice(-2000)));
  }

  write(value) {
    this.process.stdin.write(`${JSON.stringify(value)}\n`);
  }

  async readLine() {
    const { value, done } = await this.lines.next();
    if (!done) return value;
    await this.closed;
    throw new Error(`${this.process.spawnargs.join(' ')} ended: ${this.log}`);
  }

  async ask(value) {
    this.write(value);
    const answer = JSON.parse(await this.readLine());
    if (answer.error) throw new Error(JSON.stringify(answer.error));
    return answer;
  }

  async stop() {
    this.process.kill();
    await this.closed;
  }
}

export class Harness {
  constructor({ bin, venvs, rounds, milliseconds }) {
    Object.assign(this, { bin: path.resolve(bin), venvs: venvs && path.resolve(venvs), rounds, milliseconds, children: [] });
    this.root = mkdtempSync(path.join(tmpdir(), 'hak-bench-'));
  }

  start(launch) {
    const child = new Child(launch);
    this.children.push(child);
    return child;
  }

  /** Resolves to its nodes, mirror URL and accounts. */
  async sandbox({ like } = {}) {
    const args = ['sandbox', ...(like ? ['--like', like] : ['--ephemeral']), '--port', '0', '--mirror-port', '0', '--json'];
    const child = this.start({ command: path.join(this.bin, 'hak'), args, cwd: this.root, env: { HAK_HOME: this.root } });
    return JSON.parse(await child.readLine());
  }

  /** How to launch each kit's `server` and `worker`. Only ours takes `policies` and `plugins`, and finds the nodes itself if it `discovers`. */
  kits({ nodes, mirrorUrl }, account, { signs, policies = '', plugins = ['core'], discovers = false }) {
    const cwd = mkdtempSync(path.join(this.root, 'kit-'));
    const nodeList = Object.entries(nodes).map(([address, id]) => `"${address}" = "${id}"`);
    const config = [
      `mode = "${signs ? 'autonomous' : 'return_bytes'}"`,
      `account_id = "${account.accountId}"`,
      `plugins = ${JSON.stringify(plugins)}`,
      '[network]',
      'name = "local"',
      discovers ? 'discover_nodes = true' : `nodes = { ${nodeList.join(', ')} }`,
      `mirror_url = "${mirrorUrl}"`,
      policies,
    ];
    writeFileSync(path.join(cwd, 'hak.toml'), config.join('\n'));
    const ours = { cwd, env: { HAK_HOME: cwd, ...(signs && { HEDERA_PRIVATE_KEY: account.privateKey }) } };
    const env = { NODE_ENV: 'production', BENCH_SETUP: JSON.stringify({ nodes, mirrorUrl, account, signs }) };
    const theirs = { cwd, env, command: process.execPath };
    return {
      ours: {
        server: { ...ours, command: path.join(this.bin, 'hak'), args: ['mcp'] },
        worker: { ...ours, command: path.join(this.bin, 'hak-bench') },
        nodeWorker: { ...theirs, args: [script('worker.js'), './node-kit.js'] },
      },
      official: { server: { ...theirs, args: [script('official/server.js')] }, worker: { ...theirs, args: [script('worker.js'), './official/kit.js'] } },
    };
  }

  workers({ ours, official }) {
    return { ours: this.start(ours.worker), official: this.start(official.worker) };
  }

  /** Samples each side once to warm it up, then in turns, so that both meet the same noise. */
  async alternate(sides, sample, rounds = this.rounds) {
    const samples = { ours: [], official: [] };
    for (let round = -1; round < rounds; round++) {
      for (const side of round % 2 ? ['official', 'ours'] : ['ours', 'official']) {
        const taken = await sample(sides[side], side);
        if (round >= 0) samples[side].push(taken);
      }
    }
    return samples;
  }

  async close() {
    for (const child of this.children.reverse()) await child.stop();
    rmSync(this.root, { recursive: true });
  }
}
