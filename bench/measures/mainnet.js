// Each kit as an MCP server on stdio, paying on a sandbox with mainnet's nodes, throttles and delays.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { TRANSFER } from '../harness.js';
import { row } from '../report.js';

const [PAYEES, GROUP, PAYMENTS, IN_FLIGHT] = [500, 9, 500, 64];
/** The mirror node's lag, and then one of the sweeps by which `hak mcp` confirms its fees. */
const [LAG, SWEEP] = [2500, 16_000];
const TEMPLATE = readFileSync(new URL('../../crates/hak-cli/templates/hak.toml', import.meta.url), 'utf8');

/** The policies that `hak init` writes, with every limit a hundred times as high, and with the token listed. */
function policies(tokenId) {
  const listed = tokenId ? `, "${tokenId}" = "100000"` : '';
  return TEMPLATE.slice(TEMPLATE.indexOf('[[policy]]'), TEMPLATE.indexOf('[[example]]'))
    .replace(/^(limits = \{ HBAR = "\d+)"/gm, (_, start) => `${start}00"${listed}`)
    .replace(/^max = \d+/gm, '$&00');
}

class Mainnet {
  #memos = 0;

  constructor(harness, sandbox) {
    const [ours, official] = sandbox.accounts;
    Object.assign(this, { harness, sandbox, payers: { ours, official } });
  }

  async #request(route, options) {
    const reply = await fetch(this.sandbox.mirrorUrl + route, options);
    assert(reply.ok, `${route}: ${reply.status}`);
    return reply.text();
  }

  async control(method, route, body) {
    const options = { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    return JSON.parse(await this.#request(`/sandbox/v1/${route}`, options));
  }

  /** Tinybars that the recipient of `TRANSFER` holds. */
  async received() {
    return BigInt(/"balance":\s*(\d+)/.exec(await this.#request(`/api/v1/accounts/${TRANSFER.params.transfers[0].accountId}?transactions=false`))[1]);
  }

  /** Each account's balance of a token. */
  async holders(tokenId) {
    const holders = new Map();
    for (let next = `/api/v1/tokens/${tokenId}/balances?limit=100`; next; ) {
      const { balances, links } = JSON.parse(await this.#request(next));
      for (const { account, balance } of balances) holders.set(account, balance);
      next = links.next;
    }
    return holders;
  }

  server(side, tokenId) {
    const settings = { signs: true, discovers: true, plugins: ['core', 'guard', 'payments'], policies: policies(tokenId) };
    return this.harness.kits(this.sandbox, this.payers[side], settings)[side].server;
  }

  /** Launches a server, and resolves to what `work` makes of a function that calls its tools. */
  async using(server, work) {
    const client = new Client({ name: 'bench', version: '1' });
    const call = async (name, params) => {
      const [{ text }] = (await client.callTool({ name, arguments: params }, undefined, { timeout: 600_000 })).content;
      const { raw } = JSON.parse(text);
      assert(raw.status === 'SUCCESS' && !raw.replayed, text);
      return raw;
    };
    try {
      await client.connect(new StdioClientTransport({ ...server, stderr: 'ignore' }));
      return await work(call);
    } finally {
      await client.close();
    }
  }

  /** Times `work`, and counts the requests from its server's launch until that has had time to confirm its fees. */
  async counted(server, work) {
    const before = await this.control('GET', 'stats');
    const seconds = await this.using(server, async (call) => {
      const start = performance.now();
      await work(call);
      const elapsed = performance.now() - start;
      await sleep(LAG + SWEEP);
      return elapsed / 1000;
    });
    const after = await this.control('GET', 'stats');
    const [mirror, throttled, busy] = ['mirrorRequests', 'mirrorThrottled', 'busy'].map((field) => after[field] - before[field]);
    return { seconds, mirror, throttled, busy };
  }

  /** Each payment has a memo of its own, since hak does not repeat one. */
  pay(call) {
    return call(TRANSFER.tool, { ...TRANSFER.params, transactionMemo: String(this.#memos++) });
  }
}

async function payroll(net, side, payees) {
  const { server } = net.harness.kits(net.sandbox, net.payers[side], { signs: true, discovers: true }).ours;
  const token = { tokenName: 'Wages', tokenSymbol: 'WAGE', decimals: 2, initialSupply: 100_000 };
  const { tokenId } = await net.using(server, (call) => call('create_fungible_token_tool', token));
  await sleep(LAG);

  const transfers = payees.map((accountId, index) => ({ accountId, amount: 1 + (index % 50) }));
  const taken = await net.counted(net.server(side, tokenId), async (call) => {
    if (side === 'ours') return call('bulk_transfer_tool', { tokenId, transfers });
    for (let at = 0; at < PAYEES; at += GROUP) await call('transfer_fungible_token_tool', { tokenId, transfers: transfers.slice(at, at + GROUP) });
  });
  const holders = await net.holders(tokenId);
  for (const { accountId, amount } of transfers) assert.equal(holders.get(accountId), amount * 100, accountId);
  return taken;
}

async function payments(net, side) {
  const before = await net.received();
  let left = PAYMENTS;
  const lane = async (call) => {
    while (left-- > 0) await net.pay(call);
  };
  const taken = await net.counted(net.server(side), (call) => Promise.all(Array.from({ length: IN_FLIGHT }, () => lane(call))));
  assert.equal((await net.received()) - before, BigInt(PAYMENTS) * 1_000_000n);
  return taken;
}

/** Each launch has an empty home, so hak has no node list to go by. */
async function onePayment(net, side) {
  const [before, server] = [await net.received(), net.server(side)];
  const start = performance.now();
  const milliseconds = await net.using(server, async (call) => (await net.pay(call), performance.now() - start));
  await sleep(LAG);
  assert.equal((await net.received()) - before, 1_000_000n);
  return milliseconds;
}

export async function mainnet(harness, sandbox) {
  const net = new Mainnet(harness, sandbox);
  const once = async (sample) => ({ ours: [await sample('ours')], official: [await sample('official')] });
  const payees = [];
  while (payees.length < PAYEES) payees.push((await net.control('POST', 'accounts', {})).accountId);

  const one = await harness.alternate({ ours: net, official: net }, onePayment);
  const many = await once((side) => payments(net, side));
  const wages = await once((side) => payroll(net, side, payees));
  return [
    row('Like mainnet: a token payroll of 500, seconds', wages, (it) => it.seconds, { better: 'lower', floor: 4 }),
    row('Its requests throttled, by the mirror or a node', wages, (it) => it.throttled + it.busy, { better: 'lower', most: 0 }),
    row('Its mirror requests a payee', wages, (it) => it.mirror / PAYEES, { better: 'lower', most: 1.2 }),
    row('Like mainnet: 500 HBAR payments, 64 in flight, seconds', many, (it) => it.seconds, { better: 'lower' }),
    row('Their mirror requests a payment', many, (it) => it.mirror / PAYMENTS, { better: 'lower', most: 0.1 }),
    row('Like mainnet: one payment from launch to receipt, ms', one, (it) => it, { better: 'lower', floor: 1 }),
  ];
}
