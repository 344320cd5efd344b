// Each kit as an MCP server on stdio, paying on a sandbox with mainnet's nodes, throttles and delays.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { contacts } from '../harness.js';
import { comparison, row } from '../report.js';
import { nextTransfer, PAYEE } from '../sandbox.js';

const [PAYEES, GROUP, PAYMENTS, IN_FLIGHT] = [500, 9, 500, 64];
/** The mirror node's lag, and then one of the sweeps by which `hak mcp` confirms its fees. */
const [LAG, SWEEP] = [2500, 16_000];

/** Launches a server, and resolves to what `work` makes of a function that calls its tools. */
async function using(server, work) {
  const client = new Client({ name: 'bench', version: '1' });
  const call = async ({ tool, params }) => {
    const [{ text }] = (await client.callTool({ name: tool, arguments: params }, undefined, { timeout: 600_000 })).content;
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

class Mainnet {
  constructor(harness, sandbox) {
    const [ours, official] = sandbox.accounts;
    Object.assign(this, { harness, sandbox, payers: { ours, official } });
  }

  /** Ours has the default file, with every limit a hundred times as high, the token listed, and the payees as contacts. */
  #server(side, payees, tokenId) {
    const file = { ...this.harness.defaultFile(), contacts: contacts(payees) };
    for (const policy of file.policy) {
      if (policy.limits?.HBAR) policy.limits = { ...policy.limits, HBAR: `${policy.limits.HBAR}00`, ...(tokenId && { [tokenId]: '100000' }) };
      if (policy.max) policy.max *= 100;
      if (policy.fees) policy.fees += '00';
    }
    return this.harness.kits(this.sandbox, this.payers[side], { discovers: true, file })[side].server;
  }

  /** Times `work`, and counts the requests from its server's launch until that has had time to confirm its fees. */
  async #counted(server, work) {
    const before = await this.sandbox.control('GET', 'stats');
    const seconds = await using(server, async (call) => {
      const start = performance.now();
      await work(call);
      const elapsed = performance.now() - start;
      await sleep(LAG + SWEEP);
      return elapsed / 1000;
    });
    const after = await this.sandbox.control('GET', 'stats');
    const [mirror, throttled, busy] = ['mirrorRequests', 'mirrorThrottled', 'busy'].map((field) => after[field] - before[field]);
    return { seconds, mirror, throttled, busy };
  }

  async payroll(side, payees) {
    const { server } = this.harness.kits(this.sandbox, this.payers[side], { discovers: true }).ours;
    const token = { tokenName: 'Wages', tokenSymbol: 'WAGE', decimals: 2, initialSupply: 100_000 };
    const { tokenId } = await using(server, (call) => call({ tool: 'create_fungible_token_tool', params: token }));
    await sleep(LAG);

    const transfers = payees.map((accountId, index) => ({ accountId, amount: 1 + (index % 50) }));
    const taken = await this.#counted(this.#server(side, payees, tokenId), async (call) => {
      if (side === 'ours') return call({ tool: 'bulk_transfer_tool', params: { tokenId, transfers } });
      for (let at = 0; at < PAYEES; at += GROUP) {
        await call({ tool: 'transfer_fungible_token_tool', params: { tokenId, transfers: transfers.slice(at, at + GROUP) } });
      }
    });
    const balances = await this.sandbox.list(`tokens/${tokenId}/balances?limit=100`, 'balances');
    const holders = new Map(balances.map(({ account, balance }) => [account, balance]));
    for (const { accountId, amount } of transfers) assert.equal(holders.get(accountId), amount * 100, accountId);
    return taken;
  }

  payments(side) {
    let left = PAYMENTS;
    const lane = async (call) => {
      while (left-- > 0) await call(nextTransfer());
    };
    const lanes = (call) => Promise.all(Array.from({ length: IN_FLIGHT }, () => lane(call)));
    return this.sandbox.paid(async () => ({ ...(await this.#counted(this.#server(side, [PAYEE]), lanes)), calls: PAYMENTS }));
  }

  /** Each launch has an empty home, so hak has no node list to go by. */
  onePayment(side) {
    return this.sandbox.paid(async () => {
      const [server, start] = [this.#server(side, [PAYEE]), performance.now()];
      const milliseconds = await using(server, async (call) => (await call(nextTransfer()), performance.now() - start));
      await sleep(LAG);
      return { milliseconds, calls: 1 };
    });
  }
}

/** @param {import('../harness.js').Harness} harness */
export async function mainnet(harness) {
  const sandbox = await harness.sandbox(['--like', 'mainnet']);
  const net = new Mainnet(harness, sandbox);
  const once = async (sample) => ({ ours: [await sample('ours')], official: [await sample('official')] });
  const payees = [];
  while (payees.length < PAYEES) payees.push((await sandbox.control('POST', 'accounts', {})).accountId);

  const one = await harness.alternate(net.payers, (_, side) => net.onePayment(side));
  const many = await once((side) => net.payments(side));
  const wages = await once((side) => net.payroll(side, payees));
  const rows = [
    row('A token payroll of 500, seconds', wages, (it) => it.seconds, { better: 'lower', floor: 4 }),
    row('Requests of the payroll that were throttled', wages, (it) => it.throttled + it.busy, { better: 'lower', most: 0 }),
    row('Mirror node requests for each payee', wages, (it) => it.mirror / PAYEES, { better: 'lower', most: 1.2 }),
    row('500 HBAR payments, 64 in flight, seconds', many, (it) => it.seconds, { better: 'lower' }),
    row('Mirror node requests for each payment', many, (it) => it.mirror / PAYMENTS, { better: 'lower', most: 0.1 }),
    row('One payment from launch to receipt, ms', one, (it) => it.milliseconds, { better: 'lower', floor: 1 }),
  ];
  return { mainnet: comparison(rows) };
}
