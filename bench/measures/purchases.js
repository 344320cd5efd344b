// A purchase beside a plain transfer and the seller's own work.
import assert from 'node:assert/strict';

import { Seller } from '../../tests/node/seller.js';
import { TRANSFER } from '../harness.js';
import { row } from '../report.js';
import { guarded, received } from './transfers.js';

const CALLS = 200;

export async function purchases(harness, sandbox) {
  const seller = await Seller.start(sandbox, { payTo: TRANSFER.params.transfers[0].accountId, tinybars: 1_000_000 });
  const policies = `${guarded.policies}\n[x402]\nhosts = ["${seller.host}"]`;
  const server = harness.start(harness.kits(sandbox, sandbox.accounts[0], { ...guarded, policies, plugins: ['core', 'x402'] }).ours.server);
  await server.ask({ jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } } });
  server.write({ jsonrpc: '2.0', method: 'notifications/initialized' });

  let numbered = 0;
  const sides = {
    ours: () => ({ name: 'x402_fetch_tool', arguments: { url: seller.url(`/${numbered}`) } }),
    official: () => ({ name: TRANSFER.tool, arguments: { ...TRANSFER.params, transactionMemo: String(numbered) } }),
  };
  const sample = async (params) => {
    const [before, busy, start] = [await received(sandbox), seller.busy, performance.now()];
    for (let call = 0; call < CALLS; call++) {
      const { result } = await server.ask({ jsonrpc: '2.0', id: ++numbered, method: 'tools/call', params: params() });
      assert.equal(result.structuredContent.raw.status, 'SUCCESS');
    }
    const taken = { each: (performance.now() - start) / CALLS, selling: (seller.busy - busy) / CALLS };
    assert.equal((await received(sandbox)) - before, BigInt(CALLS) * 1_000_000n);
    return taken;
  };
  const { ours, official } = await harness.alternate(sides, sample).finally(() => seller.close());
  const parts = official.map(({ each }, round) => ({ each: each + ours[round].selling }));
  return [row('One at a time over MCP, ms', { ours, official: parts }, (it) => it.each, { better: 'lower', floor: 0.67 })];
}
