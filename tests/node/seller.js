// A paid web service on this machine, which settles through a served sandbox's facilitator.
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';

const encode = (json) => btoa(JSON.stringify(json));

export class Seller {
  /** What it does with each next payment: `takes` settles it and gives nothing, and `keeps` does neither. */
  script = [];
  /** Each request's `method`, `url`, `headers` and `body`. */
  visits = [];
  /** The milliseconds that it has spent on them. */
  busy = 0;
  /** Gives what is sold at a URL. */
  goods = (url) => url;
  #agent = new http.Agent({ keepAlive: true });

  static async start({ mirrorUrl }, { payTo = '0.0.1003', tinybars = 200_000_000 } = {}) {
    const seller = new Seller();
    seller.facilitator = `${mirrorUrl}/x402`;
    seller.offer = { scheme: 'exact', network: 'hedera:devnet', amount: String(tinybars), asset: '0.0.0', payTo, maxTimeoutSeconds: 120, extra: { feePayer: '0.0.402' } };
    seller.server = http.createServer((request, response) => seller.#answer(request, response));
    await once(seller.server.listen(0, '127.0.0.1'), 'listening');
    seller.host = `127.0.0.1:${seller.server.address().port}`;
    return seller;
  }

  url(path) {
    return `http://${this.host}${path}`;
  }

  close() {
    this.#agent.destroy();
    this.server.closeAllConnections();
    this.server.close();
  }

  async #settle(paymentPayload) {
    const request = http.request(`${this.facilitator}/settle`, { method: 'POST', agent: this.#agent, headers: { 'content-type': 'application/json' } });
    request.end(JSON.stringify({ x402Version: 2, paymentPayload, paymentRequirements: this.offer }));
    return JSON.parse(await text((await once(request, 'response'))[0]));
  }

  async #answer(request, response) {
    const [{ method, url, headers }, began] = [request, performance.now()];
    this.visits.push({ method, url, headers, body: await text(request) });
    const payment = headers['payment-signature'];
    const deal = payment ? this.script.shift() : 'keeps';
    const settled = deal === 'keeps' ? {} : await this.#settle(JSON.parse(atob(payment)));
    if (!deal && (settled.success || settled.errorReason === 'duplicate_settlement')) {
      response.writeHead(200, { 'payment-response': encode(settled), 'content-type': 'text/plain' }).end(this.goods(url));
    } else {
      response.writeHead(402, { 'payment-required': encode({ x402Version: 2, error: 'pay \x1b[31mup', accepts: [this.offer] }) }).end();
    }
    this.busy += performance.now() - began;
  }
}
