// Sells GET /weather over x402, and prints its URL. With `hak sandbox` running:
//   npm ci && PORT=4021 node seller.js
import { HTTPFacilitatorClient } from '@x402/core/server';
import { paymentMiddleware, x402ResourceServer } from '@x402/express';
import express from 'express';

const {
  FACILITATOR_URL = 'http://127.0.0.1:5551/x402',
  NETWORK = 'hedera:devnet',
  PAY_TO = '0.0.1003',
  ASSET = '0.0.0', // HBAR, or a token's id
  PRICE = '1000000', // in the asset's smallest units
  PORT = '0', // any free one
} = process.env;

// Hedera's `exact` scheme: an offer names the facilitator's account, which pays the network's fee.
const hedera = {
  scheme: 'exact',
  defaultAssetTransferMethod: 'cryptoTransfer',
  paymentFlows: { cryptoTransfer: { supported: ['authorization'], default: 'authorization' } },
  parsePrice: async (price) => price,
  enhancePaymentRequirements: async (offer, { extra }) => ({ ...offer, extra: { ...offer.extra, feePayer: extra.feePayer } }),
};

// The client would take an empty URL to mean a public facilitator, so `new URL` refuses one.
const facilitator = new HTTPFacilitatorClient({ url: new URL(FACILITATOR_URL).href });
const seller = new x402ResourceServer(facilitator).register(NETWORK, hedera);
const accepts = { scheme: 'exact', network: NETWORK, payTo: PAY_TO, price: { asset: ASSET, amount: PRICE } };

const app = express();
app.use(paymentMiddleware({ 'GET /weather': { accepts, description: "Today's weather" } }, seller));
app.get('/weather', (request, response) => response.json({ weather: 'sunny' }));

const server = app.listen(Number(PORT), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`http://127.0.0.1:${server.address().port}/weather`);
});
