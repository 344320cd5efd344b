// Driving the console in headless Chromium. With SCREENSHOTS set to a folder, it keeps a picture of each view.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';

import { chromium } from 'playwright-core';

export async function pay(hak, amount, more = {}, args = []) {
  const params = JSON.stringify({ transfers: [{ accountId: '0.0.1003', amount }], ...more });
  return JSON.parse((await hak.talk(['call', 'transfer_hbar_tool', params, '--json', ...args], [])).stdout).raw;
}

/** A page at `link` that may reach `url` alone, and the faults that it meets. */
export async function visit(t, url, link = url, width = 1000) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-gpu', '--disable-quic', '--disable-component-update', '--host-resolver-rules=MAP hak.test 127.0.0.1'],
  });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width, height: 720 }, ignoreHTTPSErrors: true });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  await page.route((address) => !address.href.startsWith(url), (route) => (faults.push(route.request().url()), route.abort()));
  await page.goto(link);
  return { page, faults, url };
}

export async function open(t, hak, port = 0) {
  const server = await hak.serve('console', '--port', String(port));
  return { ...(await visit(t, server.url, server.link)), server };
}

export const go = (page, view) => page.getByRole('link', { name: view }).click();

/** Checks that the view fits a phone, and keeps its pictures. */
export async function look(page, name) {
  for (const [device, width, colorScheme] of [['phone', 375, 'dark'], ['desk', 1000, 'light']]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 720 });
    assert.equal(await page.evaluate('document.documentElement.scrollWidth'), width, `${name} is too wide`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}-${device}.png`), fullPage: true });
  }
}
