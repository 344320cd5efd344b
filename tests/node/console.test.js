// The console in headless Chromium.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { test } from 'node:test';

import { go, look, open, pay } from './browser.js';
import { Hak } from './hak.js';

const VIEWS = ['Approvals', 'Budgets', 'Activity', 'Audit', 'Policies', 'Dry run'];
const HOSTILE = '<img src=x onerror="document.title=1"><b>rent</b>\u202e';
const CONFIG = `
[[policy]]
type = "max_amount"
limits = { HBAR = "200" }

[[policy]]
type = "budget"
limits = { HBAR = "500" }
per = "24h"

[[policy]]
name = "large payments"
type = "max_amount"
limits = { HBAR = "50" }
action = "ask"

[agents.payroll]
token_env = "PAYROLL_TOKEN"
policy = [{ type = "rate_limit", max = 10, per = "day" }]
`;
const ENV = { PAYROLL_TOKEN: 'the-payroll-agents-token' };

test('the owner approves one payment and denies another', async (t) => {
  const hak = new Hak(t, CONFIG, ENV);
  const { page, faults } = await open(t, hak);
  await page.getByText('Nothing is waiting').waitFor();
  assert.equal(await page.locator('#network').textContent(), 'sandbox');
  assert.ok(!page.url().includes('token'));

  const invoice = () => pay(hak, 120, { transactionMemo: 'Invoice 2041, hosting for March' });
  const rent = () => pay(hak, 70, { transactionMemo: HOSTILE }, ['--agent', 'payroll']);
  await pay(hak, 40);
  assert.equal((await pay(hak, 900)).errorCode, 'POLICY_BLOCKED');
  await invoice();
  await page.getByRole('heading', { name: /120 HBAR .* 0\.0\.1003/ }).waitFor();
  await look(page, 'approvals');
  await rent();
  const [honest, hostile] = ['120 HBAR', '70 HBAR'].map((hasText) => page.getByRole('article').filter({ hasText }));
  assert.equal(await hostile.locator('q').textContent(), HOSTILE.replace('\u202e', '\\u202e'));
  assert.equal(await page.locator('main img, main b').count(), 0);

  await honest.getByRole('button', { name: 'Approve' }).press('Enter');
  const paid = await page.getByRole('status').getByText(/^Approved.*Transaction ID/s).textContent();
  await hostile.getByRole('button', { name: 'Deny' }).click();
  await page.getByText('Nothing is waiting').waitFor();
  await look(page, 'decided');
  assert.equal((await invoice()).replayed, true);
  assert.equal((await rent()).errorCode, 'APPROVAL_DENIED');
  assert.equal(hak.run('call', 'get_hbar_balance_query_tool', '{"accountId":"0.0.1003"}').raw.hbarBalance, '100000160');

  await go(page, 'Budgets');
  await page.getByRole('img', { name: /rising to 160\.\d+ HBAR/ }).waitFor();
  assert.equal(await page.getByRole('article').count(), 2);
  await look(page, 'budgets');

  await go(page, 'Activity');
  await page.getByText('max_amount: block').waitFor();
  await pay(hak, 3);
  await page.locator('summary', { hasText: 'Sends 3 HBAR' }).waitFor();
  assert.equal(await page.locator('main img, main b').count(), 0);
  await look(page, 'activity');

  await go(page, 'Audit');
  await page.getByText('The chain is intact').waitFor();
  await page.locator('.entries > li').nth(2).waitFor();
  await page.getByRole('searchbox').fill(paid.match(/0\.0\.1002@[\d.]+\d/)[0]);
  await page.getByRole('searchbox').press('Enter');
  await page.locator('.entries > li').nth(2).waitFor({ state: 'detached' });
  assert.deepEqual(await page.locator('summary > .tag').allTextContents(), ['replayed', 'success']);
  await page.locator('summary').last().click();
  await look(page, 'audit');
  await page.getByRole('searchbox').fill('RENT payroll');
  await page.getByRole('combobox').selectOption('denied');
  await page.locator('summary', { hasText: 'Sends 70 HBAR' }).waitFor();

  await go(page, 'Policies');
  await page.getByText('Also for agent payroll').waitFor();
  assert.equal(await page.getByRole('listitem').count(), 4);
  await look(page, 'policies');

  await go(page, 'Dry run');
  await page.getByRole('combobox').nth(1).selectOption('transfer_hbar_tool');
  await page.locator('[name=transfers]').fill('[{"accountId": "0.0.1004", "amount": 60.00000001}]');
  await page.getByRole('button', { name: 'Try it' }).click();
  await page.getByText('It would wait for your approval').waitFor();
  await page.getByText(/Sends 60\.00000001 HBAR/).first().waitFor();
  await look(page, 'dry-run');
  assert.deepEqual([faults, hak.run('approvals', 'list')], [[], []]);
});

/** Where each button of the cards is on the screen. */
const places = (page) => page.locator('article button').evaluateAll((buttons) => buttons.map((button) => button.getBoundingClientRect().toJSON()));

for (const width of [375, 1000]) {
  test(`at ${width} pixels, a second tap lands on no other call`, async (t) => {
    const hak = new Hak(t, CONFIG, ENV);
    for (const amount of [60, 70, 80]) await pay(hak, amount);
    const { page, faults } = await open(t, hak);
    await page.setViewportSize({ width, height: 720 });
    for (const [index, total] of [[2, 80], [0, 140]]) {
      const card = page.getByRole('article').nth(index);
      const approve = card.getByRole('button', { name: 'Approve' });
      await approve.scrollIntoViewIfNeeded();
      const [before, { x, y }] = [await places(page), await approve.boundingBox()];
      for (let tap = 0; tap < 7; tap++) {
        await page.mouse.click(x + 20, y + 20);
        await page.waitForTimeout(250);
      }
      await card.getByRole('status').getByText(/^Approved.*Transaction ID/s).waitFor();
      assert.deepEqual([await places(page), await card.locator('button:enabled').count(), hak.received()], [before, 0, total]);
    }

    await page.getByRole('button', { name: 'Clear finished' }).click();
    assert.deepEqual(await page.getByRole('article').getByRole('heading').allTextContents(), ['70 HBAR in all, to 0.0.1003.']);
    assert.deepEqual(faults, []);
  });
}

test('no button moves as calls arrive, expire or are decided elsewhere, or the file breaks', async (t) => {
  const hak = new Hak(t, CONFIG, { ...ENV, HAK_LOG: 'error' });
  const [denied, approved] = [await pay(hak, 60), await pay(hak, 70)];
  const { page, faults } = await open(t, hak);
  await page.setViewportSize({ width: 375, height: 720 });
  hak.write('hak.toml', `[approvals]\nexpire_after = "4s"\n${CONFIG}`);
  await pay(hak, 80);
  hak.write('hak.toml', CONFIG);
  await pay(hak, 90);
  const card = (hbar) => page.getByRole('article').filter({ hasText: `Sends ${hbar} HBAR` });
  const last = card(90).getByRole('button', { name: 'Approve' });
  await card(90).locator('summary').click();
  await page.evaluate('scrollTo(0, 1e6)');
  await card(90).locator('summary').click();
  const before = await places(page);

  hak.run('approvals', 'deny', denied.approvalId);
  hak.run('approvals', 'approve', approved.approvalId);
  await pay(hak, 100);
  hak.write('hak.toml', 'policy = [');
  await page.locator('#offline').getByText(/Signing is blocked.*line 1/).waitFor();
  for (const [hbar, words] of [[60, 'Denied elsewhere'], [70, 'Approved elsewhere'], [80, 'Expired.'], [100, 'Nothing is signed']]) await card(hbar).getByText(words).waitFor();
  await last.dispatchEvent('click');
  await card(90).getByText('has not been used up').waitFor();
  assert.deepEqual((await places(page)).slice(0, before.length), before);
  assert.equal(await page.locator('article button:enabled').count(), 4);

  hak.write('hak.toml', CONFIG.replace('200', '150'));
  await last.click();
  await card(90).getByText(/Transaction ID/).waitFor();
  assert.deepEqual([hak.received(), faults], [160, []]);
  await go(page, 'Policies');
  await page.getByText(/150 HBAR/).waitFor();
  hak.write('hak.toml', CONFIG);
  await page.getByText(/200 HBAR/).waitFor();
});

test('the owner downloads a statement', async (t) => {
  const hak = new Hak(t, '[contacts]\n"Zoë" = "0.0.1003"\n');
  await pay(hak, 40, { transactionMemo: '=1+1' });
  const { page, faults } = await open(t, hak);
  await go(page, 'Statement');
  await page.getByLabel('Last day').fill('');
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: 'Download CSV' }).click()]);
  const file = readFileSync(await download.path(), 'utf8');
  assert.match(download.suggestedFilename(), /^statement 0\.0\.1002 .*\.csv$/);
  assert.match(file, /^\ufefftime,.*"0\.0\.1003","Zoë","HBAR","",-40,.*"'=1\+1","kit"/s);
  await page.getByText('Each asset adds up').waitFor();
  await page.getByText(hak.run('call', 'get_hbar_balance_query_tool', '{}').raw.hbarBalance).waitFor();
  await look(page, 'statement');

  await page.getByLabel('Last day').fill('2001-01-01');
  await page.getByRole('button', { name: 'Download CSV' }).click();
  await page.getByRole('alert').getByText('ends before it begins').waitFor();
  assert.deepEqual(faults, []);
});

test('every view says so when it is empty', async (t) => {
  const { page, faults } = await open(t, new Hak(t));
  const words = ['Nothing is waiting', 'No budget is set', 'No calls yet', 'The trail is empty', 'No policy is set', 'Optional parameters'];
  for (const [index, view] of VIEWS.entries()) {
    await go(page, view);
    await page.getByText(words[index]).waitFor();
    await look(page, `empty-${index}`);
  }
  assert.deepEqual(faults, []);
});

test('only its own token and its own origin are let in', async (t) => {
  const token = 'a-token-of-the-owners';
  const hak = new Hak(t, CONFIG, { ...ENV, HAK_CONSOLE_TOKEN: token });
  const { page, url } = await open(t, hak);
  await page.getByLabel('Token').fill(ENV.PAYROLL_TOKEN);
  await page.keyboard.press('Enter');
  await page.getByText('That is not the console’s token').waitFor();
  await look(page, 'sign-in');
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
  await page.getByText('Nothing is waiting').waitFor();

  const status = (headers) => new Promise((resolve) => request(`${url}api/overview`, { headers }, (reply) => resolve(reply.resume().statusCode)).end());
  const authorization = `Bearer ${token}`;
  const tries = [{ authorization }, {}, { authorization, origin: 'http://other.example' }, { authorization, host: 'other.example' }];
  assert.deepEqual(await Promise.all(tries.map(status)), [200, 401, 403, 403]);

  const shared = await new Hak(t, CONFIG, { ...ENV, HAK_CONSOLE_TOKEN: ENV.PAYROLL_TOKEN }).talk(['console', '--port', '0'], []);
  assert.equal(shared.code, 2);
  assert.match(shared.stderr, /also an agent's token/);
});
