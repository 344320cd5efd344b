// A limit for each recipient, and a raise of it, behind a guard and in the console.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { go, look, open, pay } from './browser.js';
import { Hak, PASSPHRASE } from './hak.js';

const FILE = `plugins = ["treasury", "core-token"]
[contacts]
ana = "0.0.1003"
[[policy]]
type = "budget"
each = "recipient"
limits = { HBAR = "100" }
per = "24h"
`;
const RAISE = 'raise = { limits = { HBAR = "300" }, recipient = "ana", until = 2999-01-31 }\n';

test('a raise in the file counts only once the owner applies it', async (t) => {
  const hak = new Hak(t, FILE, { HAK_NETWORK: 'sandbox' });
  await pay(hak, 60);
  assert.equal((await hak.talk(['key', 'seal', '--passphrase-stdin'], [PASSPHRASE])).code, 0);
  await hak.guard();
  hak.write('hak.toml', FILE + RAISE);
  assert.equal((await pay(hak, 41)).details.remaining, '40');
  await hak.owner(['apply']);
  assert.equal((await pay(hak, 41)).status, 'SUCCESS');
  assert.deepEqual([hak.received(), hak.run('budget')[0].recipients[0].remaining], [101, '199']);
  const offered = (...args) => hak.run('tools', ...args).map(({ method }) => method);
  assert.deepEqual([offered(), offered('--plugins', 'treasury')].map((names) => names.includes('create_fungible_token_tool')), [true, false]);
  assert.ok(offered('--plugins', 'treasury').includes('transfer_fungible_token_tool'));
});

test("the console shows each recipient's share", async (t) => {
  const hak = new Hak(t, FILE + RAISE, { HAK_NETWORK: 'sandbox' });
  await pay(hak, 250);
  await pay(hak, 1, { transfers: [{ accountId: '0.0.1004', amount: 30 }] });
  const { page, faults } = await open(t, hak);
  await go(page, 'Budgets');
  for (const words of ['ana (0.0.1003)', '50 of 300 remaining', '70 of 100 remaining', 'Raised until']) await page.getByText(words).waitFor();
  await look(page, 'recipients');
  assert.deepEqual(faults, []);
});
