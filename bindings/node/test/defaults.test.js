// The settings and policies of the default file, from JavaScript.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { HederaAgentAPI, Sandbox } from 'hak-agent-kit';
import { allCorePlugins, allPlugins, treasuryPlugin } from 'hak-agent-kit/plugins';
import { AdminActsPolicy, BudgetPolicy, MaxAmountPolicy } from 'hak-agent-kit/policies';

import { ok, paid, pay, refused } from './support.js';

function toolkit(t, client, hooks, options = {}) {
  const kit = HederaAgentAPI.from(client, { plugins: allPlugins, context: { hooks }, store: 'memory', ...options });
  t.after(() => kit.shutdown());
  return kit;
}

test('a split payment and an administrative act wait, up to the cap', async (t) => {
  const sandbox = new Sandbox();
  t.after(() => sandbox.close());
  const hooks = [new BudgetPolicy({ limits: { HBAR: 50 }, per: '24h', counts: 'unapproved', action: 'ask' }), new AdminActsPolicy({ action: 'ask' })];
  const kit = toolkit(t, sandbox.client(), hooks, { maxWaitingApprovals: 2 });
  await ok(kit.call('transfer_hbar_tool', pay(45)));
  assert.equal((await kit.call('transfer_hbar_tool', pay(44))).raw.status, 'PENDING_APPROVAL');
  assert.equal((await kit.call('update_account_tool', { accountMemo: 'mine' })).raw.status, 'PENDING_APPROVAL');
  assert.equal((await kit.call('transfer_hbar_tool', pay(43))).raw.errorCode, 'TOO_MANY_APPROVALS');
  assert.equal(await paid(sandbox), 45);
});

test('a token whose fees can be raised is sent only if its issuer is trusted', async (t) => {
  const sandbox = new Sandbox();
  t.after(() => sandbox.close());
  const issuer = toolkit(t, sandbox.client('0.0.1005'), []);
  const tokenId = String((await ok(issuer.call('create_token_tool', { tokenName: 'Gold', tokenSymbol: 'G', initialSupply: 9, feeScheduleKey: true }))).tokenId);
  const send = (accountId) => ({ tokenId, transfers: [{ accountId, amount: 1 }] });
  await ok(issuer.call('transfer_fungible_token_tool', send('0.0.1002')));

  const sender = (options) => toolkit(t, sandbox.client(), [new MaxAmountPolicy({ limits: { [tokenId]: 5 } })], options);
  assert.match((await sender().call('transfer_fungible_token_tool', send('0.0.1003'))).humanMessage, /trusted_issuers/);
  const trusting = sender({ trustedIssuers: [tokenId] });
  await ok(trusting.call('transfer_fungible_token_tool', send('0.0.1003')));
  const { raw } = await trusting.call('get_account_token_balances_query_tool', { accountId: '0.0.1003', tokenId });
  assert.equal(Number(raw.tokenBalances.tokens[0].balance), 1);
});

test("the treasury holds each recipient to a limit, with one person's raised", async (t) => {
  const sandbox = new Sandbox();
  t.after(() => sandbox.close());
  const raise = { limits: { HBAR: 7.5 }, recipient: 'ana', until: new Date(Date.now() + 3_600_000) };
  const hooks = [new BudgetPolicy({ limits: { HBAR: 5 }, per: '24h', each: 'recipient', raise })];
  const kit = toolkit(t, sandbox.client(), hooks, { plugins: [treasuryPlugin], contacts: { ana: '0.0.1003' } });
  await ok(kit.call('transfer_hbar_tool', pay(7)));
  assert.match(await refused(kit.call('transfer_hbar_tool', pay(6, '0.0.1004'))), /0\.0\.1004 has 5 left/);
  assert.equal((await kit.budgets())[0].recipients[0].remaining, '0.5');
  assert.equal(await paid(sandbox), 7);
  await refused(kit.call('create_topic_tool'), 'UNKNOWN_TOOL');
  await ok(toolkit(t, sandbox.client(), [], { plugins: [treasuryPlugin, ...allCorePlugins] }).call('create_topic_tool'));
});
