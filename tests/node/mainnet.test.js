// `hak` on a sandbox with mainnet's nodes, TLS, throttles and mirror rate. HAK_REAL_DELAYS=1 also keeps its delays.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { PAYER, rows, stories, times } from './every-tool.js';
import { Hak } from './hak.js';
import { classic } from './sdks.js';

const hasRealDelays = process.env.HAK_REAL_DELAYS === '1';
const SIZES = { smallest: (smallest) => smallest, largest: (_, largest) => largest };
const BUDGET = `
[approvals]
elicit = true

[[policy]]
type = "budget"
limits = { HBAR = "100000", "*" = "unlimited" }
per = "24h"
unbounded = "ask"
`;

/** Each process paces itself as if it had the mirror node to itself, so the next waits for the allowance to refill and the mirror to catch up. */
const handOver = () => sleep(hasRealDelays ? 3000 : 1100);

function tinybars(hbar) {
  const [whole, fraction = ''] = hbar.split('.');
  return BigInt(whole + fraction.padEnd(8, '0'));
}

async function likeMainnet(t) {
  const sandbox = await new Hak(t).serve('sandbox', '--like', 'mainnet', '--port', '0', '--mirror-port', '0');
  const request = async (route, options) => {
    const reply = await fetch(sandbox.mirrorUrl + route, options);
    const body = await reply.text();
    assert(reply.ok, `${route}: ${reply.status} ${body}`);
    return body;
  };
  const control = async (method, route, body) =>
    JSON.parse((await request(`/sandbox/v1/${route}`, { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) })) || 'null');
  if (!hasRealDelays) for (const delay of ['consensus-delay', 'mirror-lag']) await control('PUT', delay, { millis: 20 });

  return {
    ...sandbox,
    control,
    hak(accountId, { network = 'name = "local"\ndiscover_nodes = true', config = '' } = {}) {
      const { privateKey } = sandbox.accounts.find((account) => account.accountId === accountId);
      const file = `plugins = ["all"]\n[network]\n${network}\nmirror_url = "${sandbox.mirrorUrl}"\n${config}`;
      return new Hak(t, file, { HEDERA_ACCOUNT_ID: accountId, HEDERA_PRIVATE_KEY: privateKey });
    },
    balance: async () => BigInt(/"balance":\s*(\d+)/.exec(await request(`/api/v1/accounts/${PAYER}?transactions=false`))[1]),
    async history() {
      const all = [];
      for (let next = '/api/v1/transactions?limit=100'; next; ) {
        const { transactions, links } = JSON.parse(await request(next));
        all.push(...transactions);
        next = links.next;
      }
      return all;
    },
    async assertWellBehaved() {
      const { mirrorThrottled, plaintextConnections, tlsConnections } = await control('GET', 'stats');
      assert.deepEqual({ mirrorThrottled, plaintextConnections }, { mirrorThrottled: 0, plaintextConnections: 0 });
      assert(tlsConnections > 0);
    },
  };
}

/** What a command prints, without holding up the tests beside it. */
async function run(hak, ...args) {
  const { code, stdout, stderr } = await hak.talk([...args, '--json'], []);
  assert.equal(code, 0, stdout + stderr);
  return JSON.parse(stdout);
}

describe('every transaction tool succeeds within a budget', { concurrency: true }, () => {
  for (const centsPerHbar of [3, 12, 50]) {
    test(`with HBAR at ${centsPerHbar} cents`, { concurrency: true }, async (t) => {
      const net = await likeMainnet(t);
      await net.control('PUT', 'exchange-rate', { centsPerHbar });
      const payees = (await Promise.all(times(30, () => net.control('POST', 'accounts', {})))).map(({ accountId }) => accountId);
      const before = await net.balance();
      const stranger = net.hak('0.0.1003');
      const offers = {};
      for (const [name, size] of Object.entries(SIZES)) {
        const params = { sourceAccountId: PAYER, transfers: rows(size(1, 9)), schedulingParams: { isScheduled: true } };
        offers[name] = (await run(stranger, 'call', 'transfer_hbar', JSON.stringify(params))).raw.scheduleId;
      }
      await handOver();

      const hak = net.hak(PAYER, { config: BUDGET });
      const client = classic.client({ elicitation: { form: {} } });
      client.setRequestHandler(classic.elicitation, () => ({ action: 'accept', content: { approve: true } }));
      await hak.connect(classic, client);
      const tools = new Map((await client.listTools()).tools.filter((tool) => !tool.annotations.readOnlyHint && !/^(x402|swap)_/.test(tool.name)).map((tool) => [tool.name, tool.inputSchema.properties]));

      const succeeded = { smallest: new Set(), largest: new Set() };
      const told = Object.entries(SIZES).flatMap(([sizeName, size]) => {
        async function call(tool, params) {
          const name = `${tool}_tool`;
          const memo = tools.get(name).transactionMemo && size({}, { transactionMemo: 'm'.repeat(100) });
          const request = { name, arguments: { ...params, ...memo, idempotencyKey: randomUUID() } };
          const { raw } = (await classic.call(client, request, { timeout: 180_000 })).structuredContent;
          assert.equal(raw.status, 'SUCCESS', `${JSON.stringify(request).slice(0, 1000)}\n${JSON.stringify(raw)}`);
          succeeded[sizeName].add(name);
          return raw;
        }
        return Object.entries(stories({ call, size, payees, offer: offers[sizeName] })).map(([name, story]) => t.test(`${name}, ${sizeName}`, story));
      });
      await Promise.all(told);
      await client.close();
      await handOver();

      const [{ spent, held }] = await run(hak, 'budget');
      await handOver();
      const lost = before - (await net.balance());
      t.diagnostic(`lost ${lost} tinybars; the budget has ${spent} HBAR spent and ${held} held`);
      assert(lost > 0n && lost <= tinybars(spent) + tinybars(held), `lost ${lost} tinybars, but counted ${spent} + ${held} HBAR`);
      const history = await net.history();
      assert(history.length > 2 * tools.size);
      assert.deepEqual(history.filter(({ result }) => result !== 'SUCCESS').map(({ name, result }) => `${name}: ${result}`), []);
      await net.assertWellBehaved();
      // `call` takes only listed tools, so with none missing the sets are equal.
      const missing = (names) => [...tools.keys()].filter((name) => !names.has(name));
      assert.deepEqual({ smallest: missing(succeeded.smallest), largest: missing(succeeded.largest) }, { smallest: [], largest: [] });
    });
  }
});

describe('doctor --live', { concurrency: true }, () => {
  test('passes', async (t) => {
    const net = await likeMainnet(t);
    const report = await run(net.hak(PAYER), 'doctor', '--live');
    assert(report.ok && report.live, JSON.stringify(report));
    await net.assertWellBehaved();
  });

  // The file calls the sandbox mainnet, so nothing else could be dialled even if the refusal failed.
  test('refuses mainnet before it dials anything', async (t) => {
    const net = await likeMainnet(t);
    const nodes = Object.entries(net.nodes).map(([address, id]) => `"${address}" = "${id}"`);
    const hak = net.hak(PAYER, { network: `name = "mainnet"\nnodes = { ${nodes} }`, config: BUDGET });
    const { code, stderr } = await hak.talk(['doctor', '--live'], []);
    assert.match(stderr, /does not run on mainnet/);
    const { mirrorRequests, tlsConnections, plaintextConnections } = await net.control('GET', 'stats');
    assert.deepEqual([code, mirrorRequests, tlsConnections, plaintextConnections], [2, 0, 0, 0]);
  });
});
