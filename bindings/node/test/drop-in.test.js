import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';

import { Sandbox } from 'hak-agent-kit';
import { MaxRecipientsPolicy } from 'hak-agent-kit/policies';
import { testKit } from 'hak-agent-kit/testing';

import { BlockList, OfficeHours, OwnWords, PayoutTool, Threshold, TwoCalls, guardedToolkit, payoutPlugin } from '../build/test/drop-in.js';
import { ok, paid, pay, refused } from './support.js';

test('a tool pays, is held to its schema, and words its own errors', async () => {
  const kit = testKit({ plugins: [payoutPlugin] });
  assert.match((await kit.call('payout_tool', { amount: 5 })).humanMessage, /^Paid: 0\.0\.1002@/);
  await refused(kit.call('payout_tool', { amount: 1001 }), 'INVALID_PARAMS');
  assert.match(await refused(kit.call('payout_tool', { amount: 1, payee: 'nobody' }), 'TOOL_FAILED'), /^No payout: /);
  await refused(kit.call('payout_tool', { amount: 1, payee: '0.0.999999' }), 'INVALID_ACCOUNT_ID');
  assert.equal((await ok(kit.call('echo_tool', { amount: '7' }))).amount, 7);
  assert.equal(await paid(kit.sandbox), 5);
});

test('a threshold reads display units, and its names need no suffix', async () => {
  const kit = testKit({ hooks: [new Threshold()] });
  const { tokenId } = await ok(kit.call('create_fungible_token_tool', { tokenName: 'Gold', tokenSymbol: 'G', decimals: 2, initialSupply: 500, isSupplyKey: true }));
  assert.match(await refused(kit.call('transfer_hbar_tool', pay(101))), /blocked by policy: Sample/);
  await refused(kit.call('transfer_fungible_token_tool', { tokenId, ...pay(101) }));
  await ok(kit.call('transfer_fungible_token_tool', { tokenId, ...pay(100) }));
  await ok(kit.call('mint_fungible_token_tool', { tokenId, amount: 2 }));
});

test('the other sample policies block what they mean to', async (t) => {
  const transfer = (kit, amount = 1) => kit.call('transfer_hbar_tool', pay(amount));
  assert.equal(await refused(transfer(testKit({ hooks: [new OwnWords()] }), 101)), '101 is too much for transfer_hbar_tool');
  await refused(testKit({ hooks: [new BlockList()] }).call('delete_account_tool', { accountId: '0.0.1003' }));

  const limited = testKit({ hooks: [new TwoCalls()] });
  await ok(transfer(limited));
  await ok(transfer(limited, 2));
  await refused(transfer(limited, 3));

  const hours = t.mock.method(Date.prototype, 'getUTCHours', () => 3);
  const office = testKit({ hooks: [new OfficeHours()] });
  await refused(transfer(office));
  hours.mock.mockImplementation(() => 12);
  await ok(transfer(office));
});

test('a strategy counts the recipients of another tool, and must be given', async () => {
  assert.throws(() => new MaxRecipientsPolicy(2, ['payout_tool']), /no strategy/);
  const kit = testKit({ plugins: [payoutPlugin], hooks: [new MaxRecipientsPolicy(2, ['payout'], { payout: ({ amount }) => amount })] });
  await ok(kit.call('payout_tool', { amount: 2 }));
  await refused(kit.call('payout_tool', { amount: 3 }));
});

test('built-in and own policies share one list', async () => {
  const toolkit = guardedToolkit(new Sandbox().client());
  assert.equal(toolkit.getTools().length, 45);
  const api = toolkit.getHederaAgentKitAPI();
  await refused(api.call('delete_account_tool', { accountId: '0.0.1004' }));
  await refused(api.call('transfer_hbar_tool', { transfers: [...pay(1).transfers, ...pay(1, '0.0.1004').transfers] }));
});

test('a tool that is run by itself still meets the hooks', async () => {
  const sandbox = new Sandbox();
  const [tool, client, context] = [new PayoutTool({}), sandbox.client(), { hooks: [new TwoCalls()] }];
  for (const [amount, status] of [[1, 'SUCCESS'], [2, 'SUCCESS'], [4, 'ERROR']]) assert.equal((await tool.execute(client, context, { amount })).raw.status, status);
  assert.equal(await paid(sandbox), 3);
});

test('the CommonJS form works, with tools from the other form too', async () => {
  const kit = createRequire(import.meta.url)('hak-agent-kit/testing').testKit({ plugins: [payoutPlugin] });
  await ok(kit.call('payout_tool', { amount: 5 }));
});
