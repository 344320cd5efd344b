// Child processes that read and write one JSON value to a line.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** @typedef {{ command: string, args?: string[], cwd: string, env: Record<string, string> }} Launch */

export class Child {
  /** @param {Launch} launch */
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

  /** @returns {number} its resident memory */
  mebibytes() {
    return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(this.process.pid)])) / 1024;
  }

  async stop() {
    this.process.kill();
    await this.closed;
  }
}

/** An MCP server on stdio. */
export class Server extends Child {
  #ids = 0;

  #request(method, params) {
    return { jsonrpc: '2.0', id: ++this.#ids, method, params };
  }

  async initialize() {
    await this.ask(this.#request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } }));
    this.write({ jsonrpc: '2.0', method: 'notifications/initialized' });
    return this;
  }

  /** @returns {Promise<string>} the line that answers `tools/list` */
  listTools() {
    this.write(this.#request('tools/list'));
    return this.readLine();
  }

  /**
   * @param {{ tool: string, params: object }} call
   * @returns {Promise<Record<string, any>>} the result's `raw`
   */
  async call({ tool, params }) {
    const { result } = await this.ask(this.#request('tools/call', { name: tool, arguments: params }));
    return JSON.parse(result.content[0].text).raw;
  }

  /**
   * Keeps calls in flight while `goesOn` holds for the number begun. Every call must succeed.
   * @param {() => { tool: string, params: object }} next
   * @param {number} inFlight
   * @param {(begun: number) => boolean} goesOn
   * @returns {Promise<number>} how many calls were made
   */
  async repeat(next, inFlight, goesOn) {
    let begun = 0;
    const send = () => {
      const { tool, params } = next();
      this.write(this.#request('tools/call', { name: tool, arguments: params }));
      begun++;
    };
    while (begun < inFlight) send();
    for (let done = 0; done < begun; done++) {
      const line = await this.readLine();
      assert(line.includes('"status":"SUCCESS"'), line);
      if (goesOn(begun)) send();
    }
    return begun;
  }
}
