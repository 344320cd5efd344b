// A purchase with `hak fetch`.
import assert from 'node:assert/strict';
import { PAYEE } from './market.js';

/** Buys `url`, is refused a repeat, and resolves to the transaction's id. */
export async function buyWithHak(market, url, price, network) {
  const named = network === 'hedera:devnet' ? '' : `network = "${network}"\n`;
  const hak = market.hak(`[x402]\nhosts = ["${new URL(url).host}"]\n${named}`);
  const fetchIt = async (exitCode) => {
    const { code, stdout, stderr } = await hak.talk(['fetch', url, '--json'], []);
    assert.equal(code, exitCode, stdout + stderr);
    return JSON.parse(stdout).raw;
  };

  const bought = await fetchIt(0);
  assert.deepEqual([bought.status, bought.settled, bought.payTo], ['SUCCESS', true, PAYEE]);
  const { amount, asset, baseUnits } = bought.price;
  assert.deepEqual({ amount, asset, baseUnits: String(baseUnits) }, { ...price.shown, baseUnits: price.baseUnits });
  assert.equal(bought.response.status, 200);
  assert.deepEqual(JSON.parse(bought.response.body), { weather: 'sunny' });

  assert.equal((await fetchIt(6)).errorCode, 'ALREADY_PAID');
  return bought.transactionId;
}
