// npm's saucer-swap-plugin, unmodified, on Uniswap's router in a sandbox. Its API of pools is a server of this test's.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before, test } from 'node:test';

import { HederaMirrornodeServiceDefaultImpl } from '@hashgraph/hedera-agent-kit';
import { ContractExecuteTransaction, LedgerId } from '@hiero-ledger/sdk';
import { Interface, getBytes } from 'ethers';
import { AbstractHook, HederaAgentAPI, Sandbox, handleTransaction } from 'hak-agent-kit';
import { allCorePlugins } from 'hak-agent-kit/plugins';
import { BudgetPolicy } from 'hak-agent-kit/policies';
import { saucerSwapPlugin } from 'saucer-swap-plugin';

import { DECIMALS, FEE, addressOf, market } from '../../../examples/swap-market/market.js';
import { ok, plain, refused, rule } from './support.js';

const USER = '0.0.1002';
const ROUTER = new Interface(['function multicall(bytes[])', 'function exactInput((bytes,address,uint256,uint256,uint256))']);

const sandbox = new Sandbox();
let ids;
const api = createServer((_request, response) => {
  const token = (symbol) => ({ id: ids[symbol], symbol, name: symbol, decimals: DECIMALS, priceUsd: 1 });
  const pools = ['silver', 'wrapped'].map((other, id) => ({ id, fee: FEE, tokenA: token('gold'), tokenB: token(other), amountA: '1', amountB: '1' }));
  response.end(JSON.stringify(pools));
});

const fetchAny = globalThis.fetch;
globalThis.fetch = (address, ...rest) => {
  const url = String(address).replace('https://api.saucerswap.finance', `http://127.0.0.1:${api.address().port}`);
  return new URL(url).hostname === '127.0.0.1' ? fetchAny(url, ...rest) : Promise.reject(new Error(`no test may reach ${url}`));
};
process.env.SAUCERSWAP_API_KEY = 'none';

before(async () => {
  await once(api.listen(0, '127.0.0.1'), 'listening');
  ids = await market(sandbox.nodes, 1002);
  // The plugin looks its contracts up by the ledger's name, in a table that it does not export.
  const value = { router: addressOf(ids.router), quoter: addressOf(ids.quoter), wrappedHBAR: addressOf(ids.wrapped) };
  Object.defineProperty(Object.prototype, String(LedgerId.LOCAL_NODE), { value });
});
after(() => (api.close(), sandbox.close()));

const mirror = async (route) => (await fetch(`${sandbox.mirrorUrl}/api/v1/${route}`)).json();
/** The user's tinybars and tokens. Any transaction would cost a fee. */
const holdings = async () => ({ ...(await mirror(`accounts/${USER}`)).balance, timestamp: null });
const units = ({ tokens }, token) => tokens.find((it) => it.token_id === token).balance;

function setUp(t) {
  t.mock.method(console, 'error', () => {});
  const built = [];
  const keeper = rule(AbstractHook, { postCoreActionHook: ({ transactions }) => built.push(...transactions) });
  const sends = plain((client, context) => handleTransaction(built.at(-1), client, context));
  const mirrornodeService = Object.assign(new HederaMirrornodeServiceDefaultImpl(LedgerId.LOCAL_NODE), { baseUrl: `${sandbox.mirrorUrl}/api/v1` });
  const budget = new BudgetPolicy({ limits: { HBAR: 100, [ids.gold]: 100, [ids.silver]: 100 }, fees: 500, per: '24h' });
  const pools = ['HBAR', ids.silver].map((other) => ({ pair: [ids.gold, other], fee: '0.3%' }));
  const contracts = [{ id: ids.router, kind: 'uniswap-v3-router', quoter: ids.quoter, pools, maxSlippage: '1%' }];
  const make = (configuration, hooks) => {
    const kit = HederaAgentAPI.from(sandbox.client(), { plugins: [saucerSwapPlugin, ...allCorePlugins, ...sends], store: 'memory', context: { mirrornodeService, hooks }, ...configuration });
    t.after(() => kit.shutdown());
    return kit;
  };
  return { kit: make({ contracts }, [budget]), unguarded: make({}, [keeper]), built };
}

test('it cannot grant its own allowance, which it tries before its swap is judged', async (t) => {
  const [{ kit }, before] = [setUp(t), await holdings()];
  const { humanMessage } = await kit.call('swap_v2_tool', { tokenIn: 'silver', tokenOut: 'gold', amountIn: 10 });
  assert.match(humanMessage, /an earlier stage cannot send a transaction/);
  assert.deepEqual(await holdings(), before);
});

for (const [name, tokenIn, tokenOut] of [['token to token', 'gold', 'silver'], ['HBAR in', 'HBAR', 'gold'], ['HBAR out', 'gold', 'HBAR']]) {
  test(`${name} is refused for its least output, and for nothing else`, async (t) => {
    const [{ kit, unguarded, built }, order] = [setUp(t), { tokenIn, tokenOut, amountIn: 10 }];
    if (tokenIn === 'gold') await ok(kit.call('approve_token_allowance_tool', { spenderAccountId: ids.router, tokenApprovals: [{ tokenId: ids.gold, amount: 10 }] }));
    const before = await holdings();
    const message = await refused(kit.call('swap_v2_tool', order));
    assert.match(message, /is refused\. The swap's minimum output is 0, so it accepts any price\. A minimum output of 0 .* is more than 1% worse than the current quote of 9\.9/);
    assert.deepEqual(await holdings(), before);

    // The same transaction passes with the least output that the refusal names.
    await unguarded.call('swap_v2_tool', order, { dryRun: true });
    const [{ contractId, gas, payableAmount, functionParameters }] = built;
    const [[swap, last]] = ROUTER.decodeFunctionData('multicall', functionParameters);
    const least = BigInt(message.match(/from (\d+) to/)[1]);
    const fair = ROUTER.encodeFunctionData('exactInput', [[...ROUTER.decodeFunctionData('exactInput', swap)[0]].with(4, least)]);
    built.push(new ContractExecuteTransaction({ contractId, gas, amount: payableAmount, functionParameters: getBytes(ROUTER.encodeFunctionData('multicall', [[fair, last]])) }));
    if (tokenOut === 'HBAR') {
      // Uniswap's router has another name for SaucerSwap's unwrapWHBAR, so this one can only be judged.
      const { verdicts, effects } = (await kit.call('plain_tool', {}, { dryRun: true })).raw;
      assert.deepEqual(verdicts.filter(({ verdict }) => verdict !== 'allow'), []);
      const { asset, bound, baseUnits, to } = effects.items.find(({ kind }) => kind === 'proceeds');
      assert.deepEqual([asset, bound, baseUnits, to], ['HBAR', 'at_least', String(least), USER]);
    } else {
      await ok(kit.call('plain_tool'));
      assert.ok(units(await holdings(), ids[tokenOut]) - units(before, ids[tokenOut]) >= least);
    }
  });
}
