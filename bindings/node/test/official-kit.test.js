// Beside Hashgraph's kit from npm. Its mirror client is pointed at the test's own sandbox.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import * as official from '@hashgraph/hedera-agent-kit';
import { allCorePlugins as officialPlugins } from '@hashgraph/hedera-agent-kit/plugins';
import { MaxRecipientsPolicy as OfficialMaxRecipients } from '@hashgraph/hedera-agent-kit/policies';
import { LedgerId, Transaction } from '@hiero-ledger/sdk';
import { AbstractHook, HederaAgentAPI, Sandbox } from 'hak-agent-kit';
import { allCorePlugins } from 'hak-agent-kit/plugins';
import { BudgetPolicy } from 'hak-agent-kit/policies';

import { ok, paid, pay, refused } from './support.js';

function setUp(t, plugins, context = {}) {
  const sandbox = new Sandbox();
  const mirrornodeService = Object.assign(new official.HederaMirrornodeServiceDefaultImpl(LedgerId.LOCAL_NODE), { baseUrl: `${sandbox.mirrorUrl}/api/v1` });
  const client = sandbox.client();
  const kit = HederaAgentAPI.from(client, { plugins, store: 'memory', context: { mirrornodeService, ...context } });
  t.after(() => kit.shutdown().then(() => sandbox.close()));
  return { sandbox, kit, client, mirrornodeService };
}

test('its ten plugins run unmodified', async (t) => {
  const { kit } = setUp(t, officialPlugins);
  assert.equal(kit.listTools().length, 44);
  const { transactionId } = await ok(kit.call('transfer_hbar_tool', pay(5)));
  const { tokenId } = await ok(kit.call('create_fungible_token_tool', { tokenName: 'Gold', tokenSymbol: 'G', initialSupply: 9 }));
  await ok(kit.call('airdrop_fungible_token_tool', { tokenId, recipients: [{ accountId: '0.0.1003', amount: 2 }] }));
  const { topicId } = await ok(kit.call('create_topic_tool'));
  await ok(kit.call('submit_topic_message_tool', { topicId, message: 'long '.repeat(500) }));
  assert.match((await ok(kit.call('transfer_hbar_tool', { ...pay(1), schedulingParams: { isScheduled: true } }))).scheduleId, /^0\.0\./);
  assert.match((await ok(kit.call('create_erc20_tool', { tokenName: 'Coin', tokenSymbol: 'C' }))).erc20Address, /^0x[0-9a-f]{40}$/);

  assert.equal((await ok(kit.call('get_hbar_balance_query_tool', { accountId: '0.0.1003' }))).hbarBalance, '100000006');
  assert.match((await kit.call('get_token_info_query_tool', { tokenId })).humanMessage, /Gold/);
  assert.match((await kit.call('get_topic_messages_query_tool', { topicId })).humanMessage, /long long/);
  await ok(kit.call('get_contract_info_query_tool', { contractId: '0.0.1012' }));
  await ok(kit.call('get_exchange_rate_tool'));
  await ok(kit.call('get_transaction_record_query_tool', { transactionId }));
});

test('they pay under our budget, are stopped by it, and meet each hook once', async (t) => {
  let heard = 0;
  const counter = Object.assign(new AbstractHook(), { name: 'counter', relevantTools: ['*'], preToolExecutionHook: () => (heard += 1) });
  const { kit, sandbox } = setUp(t, officialPlugins, { hooks: [counter, new BudgetPolicy({ limits: { HBAR: 100 }, fees: 10, per: '24h' })] });
  await ok(kit.call('transfer_hbar_tool', pay(60)));
  await refused(kit.call('transfer_hbar_tool', pay(61)));
  await refused(kit.call('approve_hbar_allowance_tool', { spenderAccountId: '0.0.1003', amount: 60 }));
  assert.deepEqual([await paid(sandbox), heard], [60, 3]);
});

test('they return bytes', async (t) => {
  const { kit } = setUp(t, officialPlugins, { mode: 'returnBytes', accountId: '0.0.1004' });
  const { bytes } = await ok(kit.call('transfer_hbar_tool', pay(1)));
  assert.equal(String(Transaction.fromBytes(bytes).transactionId.accountId), '0.0.1004');
});

test('its own policy works on our tools', async (t) => {
  const { kit } = setUp(t, allCorePlugins, { hooks: [new OfficialMaxRecipients(1)] });
  await ok(kit.call('transfer_hbar_tool', pay(1)));
  await refused(kit.call('transfer_hbar_tool', { transfers: [...pay(1).transfers, ...pay(1, '0.0.1004').transfers] }));
});

/** Fails unless `ours` has every value of `theirs`, each of the same class. */
function assertHas(ours, theirs, at) {
  if (theirs === undefined || theirs === null) return;
  // By name, since the kit has a copy of `Long` of its own.
  assert.equal(ours?.constructor.name, theirs.constructor.name, at);
  if (typeof theirs === 'object' && (Array.isArray(theirs) || theirs.toString === Object.prototype.toString)) {
    for (const key of Object.keys(theirs)) assertHas(ours[key], theirs[key], `${at}.${key}`);
  } else assert.equal(String(ours), String(theirs), at);
}

test('a hook sees the normalised parameters that its kit would give', async (t) => {
  let ours;
  const spy = Object.assign(new AbstractHook(), { name: 'spy', relevantTools: ['*'], postParamsNormalizationHook: (view) => (ours = view.normalisedParams) });
  const { kit, client, mirrornodeService } = setUp(t, allCorePlugins, { hooks: [spy] });
  const token = { tokenName: 'Gold', tokenSymbol: 'G', decimals: 2, initialSupply: 50, isSupplyKey: true, supplyType: 'finite', maxSupply: 90 };
  const { tokenId } = await ok(kit.call('create_fungible_token_tool', token));
  const nft = (await ok(kit.call('create_non_fungible_token_tool', { tokenName: 'Art', tokenSymbol: 'A' }))).tokenId;
  const { topicId } = await ok(kit.call('create_topic_tool', { adminKey: true }));
  const [spenderAccountId, sourceAccountId, recipients] = ['0.0.1003', '0.0.1004', [{ recipientId: '0.0.1003', serialNumber: 1 }]];
  const later = { isScheduled: true, adminKey: true, payerAccountId: '0.0.1004', waitForExpiry: true, expirationTime: new Date(Date.now() + 1e7).toISOString() };
  const calls = [
    ['transfer_hbar', { ...pay(1.5), transactionMemo: 'x', schedulingParams: later }],
    ['transfer_hbar_with_allowance', { ...pay(1.5), sourceAccountId }],
    ['approve_hbar_allowance', { spenderAccountId, amount: 2 }],
    ['delete_hbar_allowance', { spenderAccountId }],
    ['approve_token_allowance', { spenderAccountId, tokenApprovals: [{ tokenId, amount: 2 }] }],
    ['delete_token_allowance', { spenderAccountId, tokenIds: [tokenId] }],
    ['create_account', { initialBalance: 3, accountMemo: 'x' }],
    ['update_account', { accountMemo: 'x', maxAutomaticTokenAssociations: 3 }],
    ['delete_account', { accountId: '0.0.1004' }],
    ['create_fungible_token', token],
    ['create_non_fungible_token', { tokenName: 'Art', tokenSymbol: 'A', maxSupply: 7 }],
    ['mint_non_fungible_token', { tokenId: nft, uris: ['ipfs://a'] }],
    ['transfer_fungible_token', { tokenId, ...pay(1.25) }],
    ['transfer_fungible_token_with_allowance', { tokenId, sourceAccountId, ...pay(1.25) }],
    ['airdrop_fungible_token', { tokenId, recipients: pay(1.25).transfers }],
    ['associate_token', { tokenIds: [tokenId] }],
    ['dissociate_token', { accountId: '0.0.1002', tokenIds: [tokenId] }],
    ['approve_nft_allowance', { spenderAccountId, tokenId: nft, serialNumbers: [1] }],
    ['delete_non_fungible_token_allowance', { tokenId: nft, serialNumbers: [1] }],
    ['transfer_non_fungible_token', { tokenId: nft, recipients }],
    ['transfer_non_fungible_token_with_allowance', { tokenId: nft, sourceAccountId, recipients }],
    ['create_topic', { adminKey: true, topicMemo: 'x' }],
    ['update_topic', { topicId, topicMemo: 'y' }],
    ['submit_topic_message', { topicId, message: 'x' }],
    ['delete_topic', { topicId }],
    ['get_hbar_balance_query', {}],
  ];
  const context = { mode: 'autonomous', mirrornodeService };
  const tools = officialPlugins.flatMap((plugin) => plugin.tools(context));
  for (const [name, params] of calls) {
    await t.test(name, async () => {
      const tool = tools.find(({ method }) => method === `${name}_tool`);
      // The network would refuse some of these, which is beside the point here.
      const { raw, humanMessage } = await kit.call(name, params, { dryRun: true });
      assert.equal(raw.decision, 'allow', humanMessage);
      assertHas(ours, await tool.normalizeParams(params, context, client), name);
    });
  }
});
