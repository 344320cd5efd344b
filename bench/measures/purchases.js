// A purchase beside a plain transfer and the seller's own work.
import { Seller } from '../../tests/node/seller.js';
import { GUARDED } from '../harness.js';
import { comparison, row } from '../report.js';
import { nextTransfer, PAYEE, TINYBARS } from '../sandbox.js';

const CALLS = 200;

/** @param {import('../harness.js').Harness} harness */
export async function purchases(harness) {
  const sandbox = await harness.sandbox();
  const seller = await Seller.start(sandbox, { payTo: PAYEE, tinybars: TINYBARS });
  try {
    const file = { ...GUARDED, plugins: ['core', 'x402'], x402: { hosts: [seller.host] } };
    const server = await harness.serve(harness.kits(sandbox, sandbox.accounts[0], { file }).ours.server);
    let resources = 0;
    const nextPurchase = () => ({ tool: 'x402_fetch_tool', params: { url: seller.url(`/${resources++}`) } });
    const sample = (next) =>
      sandbox.paid(async () => {
        const [busy, start] = [seller.busy, performance.now()];
        const calls = await server.repeat(next, 1, (begun) => begun < CALLS);
        return { calls, each: (performance.now() - start) / calls, selling: (seller.busy - busy) / calls };
      });
    const { bought, sent } = await harness.alternate({ bought: nextPurchase, sent: nextTransfer }, sample);
    const parts = sent.map(({ each }, round) => ({ each: each + bought[round].selling }));
    const taken = row('One at a time, ms', { bought, parts }, (it) => it.each, { better: 'lower', floor: 0.67 });
    return { purchases: comparison([taken], ['A purchase', "A transfer and the seller's two requests"]) };
  } finally {
    await seller.close();
  }
}
