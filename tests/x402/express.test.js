// `hak fetch` buys from the reference middleware, which settles through the sandbox's facilitator.
import { test } from 'node:test';
import { buyWithHak } from './buy.js';
import { EXPRESS_SELLER, Market, PRICES } from './market.js';

for (const [asset, network] of [['HBAR', 'hedera:devnet'], ['a token', 'hedera:devnet'], ['HBAR', 'hedera:testnet']]) {
  test(`hak pays the express seller once in ${asset} on ${network}`, async (t) => {
    const market = await Market.open(t);
    const price = PRICES[asset](market);
    const url = await market.sell(EXPRESS_SELLER, price, { NETWORK: network });
    await market.paysOnce(price, () => buyWithHak(market, url, price, network));
  });
}
