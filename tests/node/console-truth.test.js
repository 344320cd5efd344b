// That each view of the console says what is so.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';

import { go, look, open, pay, visit } from './browser.js';
import { Hak } from './hak.js';

const ASK = '[[policy]]\ntype = "max_amount"\nlimits = { HBAR = "10" }\naction = "ask"\n';
const card = (page, hasText) => page.getByRole('article').filter({ hasText });

test('a card leads with the total, and ends as paid, not paid or in doubt', async (t) => {
  const hak = new Hak(t);
  const { nodes, mirrorUrl, accounts } = await hak.serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0');
  const control = (route, method, body) => fetch(`${mirrorUrl}/sandbox/v1/${route}`, { method, body: JSON.stringify(body) });
  const network = `[network]\nname = "local"\nnodes = { "${Object.keys(nodes)[0]}" = "0.0.3" }\nmirror_url = "${mirrorUrl}"`;
  hak.write('hak.toml', `${ASK}[[policy]]\ntype = "budget"\nlimits = { HBAR = "100" }\nper = "24h"\n${network}`);
  hak.write('.env', `HEDERA_ACCOUNT_ID=0.0.1002\nHEDERA_PRIVATE_KEY=${accounts[0].privateKey}`);
  await pay(hak, 1, { transfers: [{ accountId: '0.0.1004', amount: 1 }, { accountId: '0.0.1003', amount: 40 }] });
  for (const amount of [20, 90]) await pay(hak, amount);
  await pay(hak, 12, {}, ['--mode', 'returnBytes']);
  const { page, faults, server } = await open(t, hak);
  await page.getByRole('heading', { name: '41 HBAR in all, to 2 recipients.' }).waitFor();
  const approve = (tab, hbar) => card(tab, `${hbar} HBAR in all`).getByRole('button', { name: 'Approve' });
  const says = (tab, hbar, words) => card(tab, `${hbar} HBAR in all`).getByRole('status').getByText(words).first().waitFor();

  // The second tab has not heard yet when its button is pressed.
  const { page: second } = await visit(t, server.url, server.link);
  await approve(second, 41).waitFor();
  await second.route('**/api/overview?', () => {});
  await approve(page, 41).click();
  await says(page, 41, /^Approved and paid\. 41 HBAR in all, to 2 recipients\.\sTransaction ID: 0\.0\.1002@/);
  await approve(second, 41).dispatchEvent('click');
  await says(second, 41, /^Approved elsewhere and paid\..*Transaction ID/s);

  await approve(page, 90).click();
  await says(page, 90, /^Approved, but not paid\. 90 HBAR in all, to 0\.0\.1003\..*allows 100 HBAR/s);
  await control('consensus-delay', 'PUT', { seconds: 4 });
  await approve(page, 20).click();
  await says(page, 20, /^Approved, but the outcome is unknown\..*Transaction ID/s);
  await says(page, 20, /^Approved and paid/);
  await approve(page, 12).click();
  await says(page, 12, /^Approved, and not paid yet\. 12 HBAR/);
  await look(page, 'outcomes');
  assert.deepEqual([hak.received(), faults], [60, []]);
});

test('the trail is searched by its fields, filtered, and checked anew', async (t) => {
  const hak = new Hak(t, `[approvals]\nexpire_after = "1s"\n${ASK}[[policy]]\ntype = "max_amount"\nlimits = { HBAR = "100" }`);
  await pay(hak, 1, { transactionMemo: 'Invoice "March" 42' });
  await pay(hak, 2, { transfers: [{ accountId: '0.0.1004', amount: 2 }], transactionMemo: 'late fee' });
  await pay(hak, 500);
  await pay(hak, 50);
  for (let query = 0; query < 51; query++) hak.received();
  const { page, faults } = await open(t, hak);
  const tags = () => page.locator('summary > .tag').allTextContents();
  await go(page, 'Activity');
  await page.getByText('expired').waitFor();
  assert.deepEqual(await tags(), ['expired', 'blocked', 'success', 'success']);
  await page.getByRole('combobox').selectOption('Refused');
  await page.getByText('expired').waitFor({ state: 'detached' });
  assert.deepEqual(await tags(), ['blocked']);

  await go(page, 'Audit');
  await page.getByText(/The chain is intact: 55 entries\. Each was checked at/).waitFor();
  for (const [words, memo] of [['Invoice "March" 42', 'Invoice "March" 42'], ['fee', 'late fee'], ['march', 'Invoice "March" 42'], ['0.0.1004', 'late fee']]) {
    await page.getByRole('searchbox').fill(words);
    await Promise.all([page.waitForResponse(/api\/audit/), page.getByRole('searchbox').press('Enter')]);
    await page.locator('summary q', { hasText: memo }).waitFor();
    await page.locator('.entries > li').nth(1).waitFor({ state: 'detached' });
  }
  const edit = `import sqlite3; sqlite3.connect('local/hak.sqlite').executescript("UPDATE audit SET agent = 'another' WHERE sequence = 2")`;
  execFileSync('python3', ['-c', edit], { cwd: hak.options.cwd });
  await page.reload();
  await page.getByText('The chain is broken. Entry 2 was changed.').waitFor();
  assert.deepEqual(faults, []);
});

test('budgets, policies and dry runs are those of what the agent can do', async (t) => {
  const budget = '[[policy]]\ntype = "budget"\nlimits = { USD = "1234567", "*" = "250" }\nper = "24h"\n';
  const hak = new Hak(t, `${budget}[agents.payer]\ntools = ["transfer_hbar"]`);
  await pay(hak, '1234.56789012');
  const { page, faults } = await open(t, hak);
  await page.setViewportSize({ width: 375, height: 720 });
  await go(page, 'Budgets');
  await card(page, 'Any other token').getByText(/250/).waitFor();
  await page.getByText(/Dollars are shown as HBAR/).waitFor();
  const heights = await page.locator('.figures dd').evaluateAll((all) => all.map((it) => it.offsetHeight));
  assert.equal(new Set(heights).size, 1);
  await look(page, 'dollars');

  await go(page, 'Dry run');
  const tools = () => page.getByRole('combobox').nth(1).locator('option').allTextContents();
  await page.getByRole('combobox').nth(1).selectOption('transfer_hbar_tool');
  assert.deepEqual(await tools(), hak.run('tools').map(({ method }) => method));
  await page.locator('[name=transfers]').fill('[{"accountId": "0.0.1004", "amount": 1}]');
  await page.getByRole('button', { name: 'Try it' }).click();
  await page.getByText('It would be allowed').waitFor();
  await page.locator('[name=transfers]').fill('[{"accountId": "0.0.1004", "amount": 1e9}]');
  assert.equal(await page.getByText('It would be allowed').count(), 0);

  await go(page, 'Policies');
  await page.getByText('Agent payer can change the ledger only with transfer_hbar_tool.').waitFor();
  hak.write('hak.toml', `read_only = true\n${budget}`);
  await page.getByText(/^The agent can only read/).waitFor();
  assert.deepEqual(faults, []);
});

test('the pause button stops payments, and a restart is told', async (t) => {
  const hak = new Hak(t);
  const { page, server } = await open(t, hak);
  await page.getByRole('button', { name: 'Pause' }).click();
  await page.getByText('All signing is paused').waitFor();
  await look(page, 'paused');
  assert.equal((await pay(hak, 1)).errorCode, 'PAUSED');
  page.once('dialog', (dialog) => dialog.accept());
  await page.getByRole('button', { name: 'Resume' }).click();
  await page.getByText('All signing is paused').waitFor({ state: 'hidden' });
  await pay(hak, 2);
  assert.equal(hak.received(), 2);

  server.process.kill('SIGKILL');
  await server.closed;
  await hak.serve('console', '--port', new URL(server.url).port);
  await page.getByText(/The console restarted/).waitFor();
});
