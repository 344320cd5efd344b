// Starts the sandbox, and each kit as an MCP server or an in-process worker.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { parse, stringify } from 'smol-toml';

import { Child, Server } from './child.js';
import { PAYEE, Sandbox } from './sandbox.js';

/** How long one sample of a rate lasts. */
export const MILLISECONDS = 1000;

/** Five policies and a budget, which every transfer of a measure passes. */
export const GUARDED = {
  policy: [
    { type: 'reject_tools', tools: ['delete_account_tool'] },
    { type: 'max_recipients', max: 5 },
    { type: 'max_amount', limits: { HBAR: '100' } },
    { type: 'allow_recipients', accounts: [PAYEE] },
    { type: 'rate_limit', max: 100_000_000, per: '1h' },
    { type: 'budget', limits: { HBAR: '50000000' }, per: '24h' },
  ],
};

/**
 * @param {string[]} accounts
 * @returns {Record<string, string>} a `[contacts]` table
 */
export const contacts = (accounts) => Object.fromEntries(accounts.map((accountId, index) => [`payee ${index + 1}`, accountId]));

/** @param {string} name a path from this folder */
export const script = (name) => fileURLToPath(new URL(name, import.meta.url));

export class Harness {
  /** @param {{ bin: string, venvs?: string, rounds: number, quick?: boolean }} settings */
  constructor({ bin, venvs, ...settings }) {
    Object.assign(this, settings, { bin: path.resolve(bin), hak: path.resolve(bin, 'hak'), venvs: venvs && path.resolve(venvs), children: [] });
    this.root = mkdtempSync(path.join(tmpdir(), 'hak-bench-'));
  }

  folder() {
    return mkdtempSync(path.join(this.root, 'kit-'));
  }

  /** @param {import('./child.js').Launch} launch */
  start(launch, Kind = Child) {
    const child = new Kind(launch);
    this.children.push(child);
    return child;
  }

  /**
   * @param {import('./child.js').Launch} launch
   * @returns {Promise<Server>}
   */
  serve(launch) {
    return this.start(launch, Server).initialize();
  }

  /** @param {string[]} kind flags of `hak sandbox` */
  async sandbox(kind = ['--ephemeral']) {
    const args = ['sandbox', ...kind, '--port', '0', '--mirror-port', '0', '--json'];
    const child = this.start({ command: this.hak, args, cwd: this.root, env: { HAK_HOME: this.root } });
    return new Sandbox(JSON.parse(await child.readLine()));
  }

  /** @returns {Record<string, any>} the hak.toml that `hak init` writes */
  defaultFile() {
    const cwd = this.folder();
    execFileSync(this.hak, ['init'], { cwd, env: { HAK_HOME: cwd }, stdio: 'pipe' });
    return parse(readFileSync(path.join(cwd, 'hak.toml'), 'utf8'));
  }

  /**
   * How to launch each kit's `server` and `worker`, in a new folder.
   * @param {{ nodes: Record<string, string>, mirrorUrl: string }} network
   * @param {{ accountId: string, privateKey: string }} account
   * @param {object} [options]
   * @param {boolean} [options.signs] false for return-bytes mode
   * @param {object} [options.file] the keys of our hak.toml
   * @param {boolean} [options.discovers] whether ours finds the nodes through the mirror node
   * @param {string[]} [options.onlyTools] the tools with which the official kit's policies let it write
   */
  kits({ nodes, mirrorUrl }, account, { signs = true, file = {}, discovers = false, onlyTools } = {}) {
    const cwd = this.folder();
    const network = { name: 'local', mirror_url: mirrorUrl, ...(discovers ? { discover_nodes: true } : { nodes }) };
    const mode = signs ? 'autonomous' : 'return_bytes';
    writeFileSync(path.join(cwd, 'hak.toml'), stringify({ plugins: ['core'], ...file, mode, account_id: account.accountId, network }));
    const ours = { cwd, env: { HAK_HOME: cwd, ...(signs && { HEDERA_PRIVATE_KEY: account.privateKey }) } };
    const env = { NODE_ENV: 'production', BENCH_SETUP: JSON.stringify({ nodes, mirrorUrl, account, signs, onlyTools }) };
    const node = (...args) => ({ cwd, env, command: process.execPath, args });
    return {
      ours: {
        server: { ...ours, command: this.hak, args: ['mcp'] },
        worker: { ...ours, command: path.join(this.bin, 'hak-bench') },
        nodeWorker: node(script('worker.js'), './node-kit.js'),
      },
      official: { server: node(script('official/server.js')), worker: node(script('worker.js'), './official/kit.js') },
    };
  }

  /** Samples each side once to warm it up, then in turns, so that both meet the same noise. */
  async alternate(sides, sample, rounds = this.rounds) {
    const names = Object.keys(sides);
    const samples = Object.fromEntries(names.map((name) => [name, []]));
    for (let round = -1; round < rounds; round++) {
      for (const name of round % 2 ? names.toReversed() : names) {
        const taken = await sample(sides[name], name);
        if (round >= 0) samples[name].push(taken);
      }
    }
    return samples;
  }

  async close() {
    for (const child of this.children.reverse()) await child.stop();
    rmSync(this.root, { recursive: true });
  }
}
