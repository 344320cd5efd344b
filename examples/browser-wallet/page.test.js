// The page in Chromium, judged by the ledger.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';

import { look, visit } from '../../tests/node/browser.js';

test('the page shows the Effects, and only what the wallet signs is paid', { timeout: 120_000 }, async (t) => {
  const server = spawn(process.execPath, ['server.js'], { cwd: new URL('.', import.meta.url), env: { ...process.env, PORT: '0' }, stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => server.kill());
  const [url, mirrorUrl] = String(await once(server.stdout, 'data')).match(/http:[^ )]+/g);
  const balance = async (id) => (await (await fetch(`${mirrorUrl}/api/v1/accounts/${id}`)).json()).balance.balance;
  const { page, faults } = await visit(t, url);
  const press = (name) => page.getByRole('button', { name }).click();
  const told = (hasText) => page.getByRole('status').filter({ hasText }).waitFor();
  async function prepare(amount, to = '0.0.1003') {
    await page.getByLabel('To').fill(to);
    await page.getByLabel('HBAR').fill(amount);
    await press('Prepare');
  }

  await prepare('500');
  await told(/max_amount.*100/);
  assert.equal(await page.locator('section').isVisible(), false);
  await prepare('1', '<b>nobody</b>');
  await told('<b>nobody</b>');
  await prepare('7');
  await press('Reject');
  await told('Nothing was signed');

  await prepare('12.5');
  await told('ready to sign');
  assert.match((await page.getByRole('listitem').allTextContents()).join('\n'), /12\.5 HBAR.*0\.0\.1003/);
  await look(page, 'browser-wallet');
  const payer = await page.locator('#account').textContent();
  assert.equal(await balance(payer), 1000e8);

  await press('Sign and submit');
  await told(`SUCCESS: ${payer}@`);
  const { transactions } = await (await fetch(`${mirrorUrl}/api/v1/transactions?account.id=${payer}&transactiontype=cryptotransfer`)).json();
  assert.deepEqual(transactions.map(({ result, transfers }) => [result, transfers.find(({ account }) => account === '0.0.1003').amount]), [['SUCCESS', 12.5e8]]);
  assert.deepEqual(faults, []);
});
