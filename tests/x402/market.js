// A served sandbox, the sellers on it, and its ledger's account of a purchase.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Hak } from '../node/hak.js';

export const BUYER = '0.0.1002';
export const PAYEE = '0.0.1003';
const HBAR = '0.0.0';

export const EXPRESS_SELLER = [process.execPath, fileURLToPath(new URL('../../examples/x402-seller/seller.js', import.meta.url))];

/** Each gives the price as a seller sets it, and as `hak` shows it. */
export const PRICES = {
  HBAR: () => ({ asset: HBAR, baseUnits: '2500000', shown: { amount: '0.025', asset: 'HBAR' } }),
  'a token': (market) => {
    const token = { tokenName: 'Credit', tokenSymbol: 'CRD', decimals: 2, initialSupply: 100 };
    const asset = market.hak().run('call', 'create_fungible_token_tool', JSON.stringify(token)).raw.tokenId;
    return { asset, baseUnits: '125', shown: { amount: '1.25', asset } };
  },
};

export class Market {
  #t;

  static async open(t) {
    const market = new Market();
    market.#t = t;
    market.sandbox = await new Hak(t).serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0');
    market.node = Object.keys(market.sandbox.nodes)[0];
    market.feePayer = (await market.#get('/x402/supported')).kinds[0].extra.feePayer;
    return market;
  }

  key(account) {
    return this.sandbox.accounts.find(({ accountId }) => accountId === account).privateKey;
  }

  /** `hak` as the buyer, with `config` added to its hak.toml. */
  hak(config = '') {
    const { nodes, mirrorUrl } = this.sandbox;
    const network = `[network]\nname = "local"\nnodes = { "${this.node}" = "${nodes[this.node]}" }\nmirror_url = "${mirrorUrl}"\n`;
    return new Hak(this.#t, network + config, { HEDERA_ACCOUNT_ID: BUYER, HEDERA_PRIVATE_KEY: this.key(BUYER) });
  }

  /** Starts a seller, and resolves to the URL that it prints. */
  async sell([command, ...args], price, settings) {
    const env = { FACILITATOR_URL: `${this.sandbox.mirrorUrl}/x402`, PAY_TO: PAYEE, ASSET: price.asset, PRICE: price.baseUnits, ...settings };
    const seller = spawn(command, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
    const closed = once(seller, 'close');
    this.#t.after(() => (seller.kill(), closed));
    for await (const url of createInterface({ input: seller.stdout })) return url;
    throw new Error('the seller ended before it was ready');
  }

  /** Runs `buy`, which resolves to a transaction's id, and checks that the price and that transaction's fee are all that moved. */
  async paysOnce(price, buy, feePayer = this.feePayer) {
    const accounts = [BUYER, PAYEE, feePayer];
    const before = await Promise.all(accounts.map((account) => this.#holdings(account, price.asset)));
    const [, payer, seconds, nanos] = (await buy()).match(/^(.+)@(\d+)\.(\d+)$/);
    const after = await Promise.all(accounts.map((account) => this.#holdings(account, price.asset)));

    const { transactions } = await this.#get(`/api/v1/transactions/${payer}-${seconds}-${nanos.padStart(9, '0')}`);
    assert.deepEqual([payer, transactions.map(({ result }) => result)], [feePayer, ['SUCCESS']]);
    const [units, fee] = [BigInt(price.baseUnits), BigInt(transactions[0].charged_tx_fee)];
    assert(fee > 0n);
    const moved = (amount) => (price.asset === HBAR ? { hbar: amount, token: 0n } : { hbar: 0n, token: amount });
    const changes = after.map(({ hbar, token }, index) => ({ hbar: hbar - before[index].hbar, token: token - before[index].token }));
    assert.deepEqual(changes, [moved(-units), moved(units), { hbar: -fee, token: 0n }]);
  }

  async #holdings(account, asset) {
    const { balance, tokens } = (await this.#get(`/api/v1/accounts/${account}`)).balance;
    return { hbar: BigInt(balance), token: BigInt(tokens.find(({ token_id }) => token_id === asset)?.balance ?? 0) };
  }

  /** Balances come as strings, since a funded account's tinybars are more than a number holds exactly. */
  async #get(route) {
    const reply = await fetch(this.sandbox.mirrorUrl + route);
    const body = await reply.text();
    assert(reply.ok, `${route}: ${reply.status} ${body}`);
    return JSON.parse(body.replace(/"balance":(\d+)/g, '"balance":"$1"'));
  }
}
