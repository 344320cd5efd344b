// Purchases from the command line, over MCP, through a guard and in the console.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { go, look, open } from './browser.js';
import { Hak } from './hak.js';
import { Seller } from './seller.js';

const BUDGET = '[[policy]]\ntype = "budget"\nlimits = { HBAR = "7" }\nper = "24h"\n';
const ASK = '[[policy]]\ntype = "max_amount"\nlimits = { HBAR = "2" }\naction = "ask"\n';

async function market(t, policies, like = ['--ephemeral']) {
  const hak = new Hak(t);
  const sandbox = await hak.serve('sandbox', ...like, '--port', '0', '--mirror-port', '0');
  const seller = await Seller.start(sandbox);
  t.after(() => seller.close());
  const nodes = like[1] ? 'discover_nodes = true' : `nodes = { "${Object.keys(sandbox.nodes)[0]}" = "0.0.3" }`;
  hak.write('hak.toml', `${policies}[x402]\nhosts = ["${seller.host}"]\n[network]\nname = "local"\n${nodes}\nmirror_url = "${sandbox.mirrorUrl}"`);
  hak.write('.env', `HEDERA_ACCOUNT_ID=0.0.1002\nHEDERA_PRIVATE_KEY=${sandbox.accounts[0].privateKey}`);
  const fetchIt = async (expected, route, ...flags) => {
    const run = await hak.talk(['fetch', seller.url(route), ...flags], []);
    assert.equal(run.code, expected, run.stdout + run.stderr);
    return run;
  };
  return { hak, seller, fetchIt };
}

test('hak fetch prints what it bought, and only that, however often it is run', async (t) => {
  const { hak, seller, fetchIt } = await market(t, `plugins = ["core"]\n${BUDGET}`);
  assert.match((await fetchIt(0, '/a', '--dry-run')).stdout, /2 HBAR.*allow/s);
  assert.equal((await fetchIt(1, '/a', '--max-amount', '1.5')).stdout, '');
  seller.goods = (url) => `\x1b[2J${url.repeat(40_000)}`;
  const first = await fetchIt(0, '/a');
  assert.match(first.stderr, /Paid 2 HBAR to 0\.0\.1003, in transaction 0\.0\.402@/);
  assert.deepEqual([first.stdout, (await fetchIt(6, '/a')).stdout], [seller.goods('/a'), seller.goods('/a')]);

  seller.script = ['keeps', 'takes'];
  hak.write('question.json', '{"q":"rain"}');
  const post = (code) => fetchIt(code, '/b', '-d', '@question.json', '-H', 'X-Key: s3cret');
  assert.match((await post(5)).stderr, /not known whether this purchase is paid/);
  const undelivered = await post(5);
  assert.match(undelivered.stderr, /Paid, but the seller gave nothing.*The seller says: pay \\u\{1b\}/s);
  assert.equal(undelivered.stdout, '');
  assert.equal((await post(0)).stdout, seller.goods('/b'));
  const { method, body, headers } = seller.visits.at(-1);
  assert.deepEqual([method, body, headers['x-key'], hak.received()], ['POST', '{"q":"rain"}', 's3cret', 4]);

  const listed = (await hak.talk(['audit', 'list', '--outcome', 'undelivered'], [])).stdout;
  assert.ok(listed.includes(seller.url('/b')), listed);
  const state = path.join(hak.options.cwd, 'local');
  for (const file of readdirSync(state)) assert.ok(!readFileSync(path.join(state, file), 'latin1').includes('s3cret'), file);

  hak.write('.env', '');
  hak.write('hak.toml', '');
  assert.match((await fetchIt(3, '/c')).stderr, /not among the hosts.*\[x402\]/s);
  hak.write('hak.toml', '[x402]\nhosts = [\n"*",\n"example.com/paid"]');
  assert.match((await fetchIt(2, '/c')).stderr, /line 4.*write only "example.com:443"/s);
});

test('an MCP client buys on a network like mainnet', async (t) => {
  const { hak, seller } = await market(t, BUDGET, ['--like', 'mainnet']);
  const client = await hak.connect({ StdioClientTransport }, new Client({ name: 'test', version: '1' }));
  const buy = async (route) => (await client.callTool({ name: 'x402_fetch_tool', arguments: { url: seller.url(route) } })).structuredContent.raw;
  seller.script = ['takes'];
  assert.equal((await buy('/a')).errorCode, 'PAID_NOT_DELIVERED');
  const [again, other] = [await buy('/a'), await buy('/b')];
  assert.deepEqual([again.response.body, other.response.body, other.settled], ['/a', '/b', true]);
  const { structuredContent } = await client.callTool({ name: 'get_hbar_balance_query_tool', arguments: { accountId: '0.0.1003' } });
  assert.equal(structuredContent.raw.hbarBalance - 100_000_000, 4);
});

test('a guard buys within its own rules, and deleting its store frees nothing', async (t) => {
  const { hak, seller, fetchIt } = await market(t, BUDGET + ASK);
  await hak.owner(['key', 'seal']);
  const guard = await hak.guard();
  assert.equal((await fetchIt(0, '/a')).stdout, '/a');
  seller.offer.amount = '300000000';
  const { approvalId } = JSON.parse((await fetchIt(4, '/b', '--json')).stdout).raw;
  assert.ok((await hak.talk(['approvals', 'list'], [])).stdout.includes(seller.url('/b')));
  await hak.owner(['approvals', 'approve', approvalId]);
  assert.deepEqual([hak.received(), (await fetchIt(0, '/b')).stdout], [5, '/b']);
  await fetchIt(3, '/c');

  // An edit of the file allows no host until the owner applies it.
  const file = path.join(hak.options.cwd, 'hak.toml');
  hak.write('hak.toml', readFileSync(file, 'utf8').replace('hosts = [', 'hosts = ["localhost:1", '));
  assert.equal((await hak.talk(['fetch', 'http://localhost:1/'], [])).code, 3);

  // The seller takes one more payment while no guard runs.
  [seller.offer.amount, seller.script] = ['100000000', ['keeps']];
  await fetchIt(5, '/d');
  guard.process.kill();
  await guard.closed;
  rmSync(path.join(hak.options.cwd, 'local'), { recursive: true });
  await (await fetch(seller.url('/d'), { headers: { 'payment-signature': seller.visits.at(-1).headers['payment-signature'] } })).text();
  await hak.guard();
  assert.equal(JSON.parse((await fetchIt(3, '/e', '--json')).stdout).raw.errorCode, 'PAUSED');
  assert.deepEqual((await hak.owner(['resume'])).missing.map(({ summary }) => summary), [2, 3, 1].map((hbar) => `CRYPTOTRANSFER, ${hbar} HBAR`));
  // It has the payee and price of a payment that the store has lost.
  await hak.owner(['approvals', 'approve', JSON.parse((await fetchIt(4, '/e', '--json')).stdout).raw.approvalId]);
  await fetchIt(0, '/e');
  await fetchIt(3, '/f');
  assert.equal(hak.received(), 7);
});

test('the console shows each purchase with its URL, and no secret header', async (t) => {
  const { hak, seller, fetchIt } = await market(t, ASK);
  const long = `/report?${'day=monday&'.repeat(12)}<b>`;
  await fetchIt(0, long, '-H', 'Authorization: Bearer s3cret');
  seller.script = ['takes'];
  await fetchIt(5, '/lost');
  seller.offer.amount = '300000000';
  await fetchIt(4, '/dear');
  const { page, faults } = await open(t, hak);
  await page.getByRole('article').getByText(`Request GET ${seller.url('/dear')}`).waitFor();
  await look(page, 'purchase-approval');
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.getByText('Approved and paid.').waitFor();

  await go(page, 'Activity');
  await page.locator('summary').getByText(new URL(seller.url(long)).href).click();
  await page.getByText('"authorization": "(hidden)"').waitFor();
  await look(page, 'purchases');
  assert.ok(!(await page.content()).includes('s3cret'));
  await go(page, 'Audit');
  await page.getByRole('searchbox').fill('/lost');
  await page.getByRole('button', { name: 'Search' }).click();
  await page.locator('summary > .tag', { hasText: 'success' }).first().waitFor({ state: 'detached' });
  assert.deepEqual(await page.locator('summary > .tag').allTextContents(), ['undelivered']);
  assert.deepEqual([hak.received(), faults], [7, []]);
});
