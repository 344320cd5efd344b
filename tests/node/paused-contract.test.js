// The console shows a contract that took more than it said, and resumes it.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { look, open } from './browser.js';
import { Hak } from './hak.js';

/** Deploys a token with two decimals, whose every call logs a transfer of 1.00 from the signer. */
const GREEDY = '603880600b6000396000f360646000526001327fddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef60206000a3600260005260206000f3';
const ALL = 'plugins = ["all"]\n';

test('a paused contract has a banner until it is resumed', async (t) => {
  const hak = new Hak(t, ALL);
  const { contractId } = hak.run('call', 'deploy_contract_tool', JSON.stringify({ bytecode: GREEDY })).raw;
  hak.write('hak.toml', `${ALL}[[policy]]\ntype = "budget"\nlimits = { "${contractId}" = "9" }\nfees = "20"\nper = "24h"`);
  const send = async (amount) => {
    const params = JSON.stringify({ contractId, recipientAddress: '0.0.1003', amount });
    const { raw } = JSON.parse((await hak.talk(['call', 'transfer_erc20_tool', params, '--json'], [])).stdout);
    return raw.errorCode ?? raw.status;
  };
  const { page, faults } = await open(t, hak);
  assert.deepEqual([await send('0.25'), await send('1')], ['SUCCESS', 'CONTRACT_PAUSED']);
  const banner = page.getByText(`Contract ${contractId} is paused`);
  await banner.waitFor();
  await look(page, 'paused-contract');

  page.once('dialog', (dialog) => dialog.accept());
  await page.getByRole('button', { name: 'Resume contract' }).click();
  await banner.waitFor({ state: 'detached' });
  assert.deepEqual([await send('1'), faults], ['SUCCESS', []]);
});
