// Descriptions of contracts.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { AbstractHook, HederaAgentAPI } from 'hak-agent-kit';
import { allPlugins } from 'hak-agent-kit/plugins';
import { MaxAmountPolicy } from 'hak-agent-kit/policies';
import { testKit } from 'hak-agent-kit/testing';

import { ok, refused, rule } from './support.js';

const signature = 'deposit(address asset, uint256 amount, address onBehalfOf, uint256 code)';
const deposits = { signature, spends: { amount: 'amount', asset: 'asset' }, recipient: 'onBehalfOf', require: { code: { max: 2n ** 70n } } };

test('a described call has Effects, and is held to its description and to the limits', async () => {
  const owner = testKit({ plugins: allPlugins });
  const { tokenId } = await ok(owner.call('create_fungible_token_tool', { tokenName: 'Gold', tokenSymbol: 'G', initialSupply: 900 }));
  const { contractId } = await ok(owner.call('deploy_contract_tool', { bytecode: '60016000f3' }));
  let items;
  const hooks = [new MaxAmountPolicy({ limits: { gold: 100 } }), rule(AbstractHook, { postCoreActionHook: ({ effects }) => ({ items } = effects) })];
  const contracts = [{ id: contractId, functions: [deposits] }];
  const kit = HederaAgentAPI.from(owner.sandbox.client(), { plugins: allPlugins, tokens: { gold: tokenId }, contracts, context: { hooks } });
  const deposit = (amount, holder, code = 2n ** 70n) => kit.call('call_contract_tool', { contractId, function: signature, args: ['gold', amount, holder, code].map(String) });

  assert.match(await refused(deposit(101, '0.0.1002')), /101 gold/);
  assert.match(await refused(deposit(100, '0.0.1003')), /not among the recipients/);
  assert.match(await refused(deposit(100, '0.0.1002', 2n ** 70n + 1n)), /code must be at most 1180591620717411303424/);
  await ok(deposit(100, '0.0.1002'));
  const [call, payment, proceeds] = items;
  assert.deepEqual([call.function.name, call.function.arguments[1]], ['deposit', { name: 'amount', value: '100' }]);
  assert.deepEqual([payment.bound, payment.amount, payment.through], ['at_most', '100', contractId]);
  assert.deepEqual([proceeds.kind, proceeds.to], ['proceeds', '0.0.1002']);
});

test('a description that cannot be kept is refused', () => {
  for (const [description, message] of [
    [{ kind: 'uniswap-v2-router', maxSlipage: '1%' }, /contracts\[0\].*maxSlipage/],
    [{ kind: 'uniswap-v2-router', maxSlippage: 0.5 }, /with its sign/],
    [{ kind: 'uniswap-v3-router' }, /its quoter/],
    [{ kind: 'uniswap-v2-router' }, /needs a list of the pools/],
    [{ kind: 'uniswap-v2-router', pools: [{ pair: ['HBAR', '0.0.7002'], fee: 500 }] }, /has no fee tier/],
    [{ functions: [{ ...deposits, recipient: 'amount' }] }, /cannot be a recipient/],
    [{ functions: [{ ...deposits, require: { code: 2 ** 60 } }] }, /may have been rounded/],
  ]) {
    assert.throws(() => testKit({ contracts: [{ id: '0.0.7001', ...description }] }), { code: 'INVALID_CONFIG', message });
  }
});
