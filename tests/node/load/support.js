// What the load and fault runs share. HAK_LOAD=full makes them full size; without it they are short.
import { execFileSync } from 'node:child_process';
import http from 'node:http';
import { text } from 'node:stream/consumers';

import { Hak } from '../hak.js';

export const isFull = process.env.HAK_LOAD === 'full';

/** A served sandbox, and a way to set up a `hak` that pays from its first account. */
export async function network(t) {
  const sandbox = await new Hak(t).serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0');
  const hak = ({ nodes = sandbox.nodes, mirrorUrl = sandbox.mirrorUrl, config = '' } = {}) => {
    const list = Object.entries(nodes).map(([address, id]) => `"${address}" = "${id}"`);
    const env = { HEDERA_ACCOUNT_ID: '0.0.1002', HEDERA_PRIVATE_KEY: sandbox.accounts[0].privateKey, HAK_HTTP_TOKEN: TOKEN, HAK_LOG: 'error' };
    return new Hak(t, `[network]\nname = "local"\nnodes = { ${list} }\nmirror_url = "${mirrorUrl}"\n${config}`, env);
  };
  const control = async (method, route, body) => {
    const reply = await fetch(`${sandbox.mirrorUrl}/sandbox/v1/${route}`, { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(await reply.text());
  };
  /** Whole HBAR that a funded account has received. */
  const paid = async (accountId = '0.0.1003') => {
    const account = await (await fetch(`${sandbox.mirrorUrl}/api/v1/accounts/${accountId}?transactions=false`)).text();
    return Number(BigInt(/"balance":\s*(\d+)/.exec(account)[1]) / 100_000_000n) - 100_000_000;
  };
  return { ...sandbox, hak, control, paid };
}

const TOKEN = 'the-token-of-the-load-runs';

/** An MCP client with a connection of its own. It is bare, so that the server is what is loaded. */
export class Caller {
  #agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
  #id = 0;

  /** Resolves to the HTTP status and headers, and the tool's `raw` or the JSON-RPC `error`. */
  async call(url, params) {
    const id = ++this.#id;
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json', accept: 'application/json, text/event-stream', 'mcp-protocol-version': '2025-11-25' };
    const reply = await new Promise((resolve, reject) => {
      const request = http.request(url, { method: 'POST', agent: this.#agent, headers }, resolve);
      request.on('error', reject).end(JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params }));
    });
    const answer = JSON.parse(await text(reply));
    if (reply.statusCode === 200 && answer.id !== id) throw new Error(`the answer to ${id} is for ${answer.id}`);
    return { status: reply.statusCode, headers: reply.headers, raw: answer.result?.structuredContent.raw, error: answer.error };
  }

  close() {
    this.#agent.destroy();
  }
}

/** Runs `work(number, caller)` for each number below `count`, from `clients` callers at once. */
export async function crowd(clients, count, work) {
  let next = 0;
  const client = async () => {
    const caller = new Caller();
    try {
      while (next < count) await work(next++, caller);
    } finally {
      caller.close();
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
}

export const mebibytesOf = ({ pid }) => Math.round(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024);
