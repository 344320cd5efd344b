// The settings and policies of the default file, from JavaScript.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { HederaAgentAPI, Sandbox } from 'hak-agent-kit';
import { allPlugins } from 'hak-agent-kit/plugins';
import { AdminActsPolicy, BudgetPolicy, MaxAmountPolicy } from 'hak-agent-kit/policies';

import { ok, paid, pay } from './support.js';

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
