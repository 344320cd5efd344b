// The r402 crates' buyer, seller and facilitator, each with the kit's or the reference's other parts.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { buyWithHak } from './buy.js';
import { BUYER, EXPRESS_SELLER, Market, PRICES } from './market.js';

const PEER = fileURLToPath(new URL('../../target/r402/debug/r402-peer', import.meta.url));
/** The crates know no devnet. */
const NETWORK = 'hedera:testnet';
const FEE_PAYER = '0.0.1014';

async function buyWithR402(market, url) {
  const env = { ACCOUNT_ID: BUYER, PRIVATE_KEY: market.key(BUYER), NODE: market.node };
  const { status, body, paymentResponse } = JSON.parse((await promisify(execFile)(PEER, ['buy', url], { env })).stdout);
  assert.deepEqual([status, JSON.parse(body)], [200, { weather: 'sunny' }]);
  const { success, payer, network, transaction } = JSON.parse(atob(paymentResponse));
  assert.deepEqual([success, payer, network], [true, BUYER, NETWORK]);
  return transaction;
}

const BUYERS = { r402: buyWithR402, hak: buyWithHak };
const SELLERS = { express: EXPRESS_SELLER, r402: [PEER, 'sell'] };

for (const [buyer, seller, facilitator] of [
  ['r402', 'express', 'sandbox'],
  ['r402', 'r402', 'sandbox'],
  ['r402', 'r402', 'r402'],
  ['hak', 'r402', 'sandbox'],
  ['hak', 'r402', 'r402'],
]) {
  for (const [asset, makePrice] of Object.entries(PRICES)) {
    test(`${buyer} pays the ${seller} seller in ${asset}, through the ${facilitator} facilitator`, async (t) => {
      const market = await Market.open(t);
      const price = makePrice(market);
      const own = facilitator === 'r402'
        ? { FEE_PAYER, FEE_PAYER_KEY: market.key(FEE_PAYER), NODE: market.node, MIRROR_URL: market.sandbox.mirrorUrl }
        : {};
      const url = await market.sell(SELLERS[seller], price, { NETWORK, ...own });
      await market.paysOnce(price, () => BUYERS[buyer](market, url, price, NETWORK), own.FEE_PAYER);
    });
  }
}
