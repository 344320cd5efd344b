// A relay in front of the sandbox. It counts round trips, and can make the network seem far away.
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

import { proto } from '@hiero-ledger/proto';

const GRPC_PREFIX = 5;

function frame(message) {
  const prefix = Buffer.alloc(GRPC_PREFIX);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

const NO_CONSENSUS_YET = frame(
  proto.Response.encode({ transactionGetReceipt: { header: {}, receipt: { status: proto.ResponseCodeEnum.UNKNOWN } } }).finish(),
);

const idOf = ({ accountID, transactionValidStart: start }) => `${accountID.accountNum}@${start.seconds}.${start.nanos}`;

export class Link {
  #counts = { node: 0, mirror: 0 };
  #arrivals = new Map();

  /** `delay` is the milliseconds each way, and `consensus` how long a receipt is withheld. */
  static async open(sandbox, { delay = 0, consensus = 0 } = {}) {
    const link = Object.assign(new Link(), { delay, consensus });
    const [[address, nodeId]] = Object.entries(sandbox.nodes);
    link.upstream = http2.connect(`http://${address}`).on('error', () => {});
    link.servers = [
      http2.createServer().on('stream', (stream, head) => link.#node(stream.on('error', () => {}), head).catch(() => stream.destroy())),
      http.createServer((request, response) => link.#mirror(sandbox.mirrorUrl, request, response).catch(() => response.destroy())),
    ];
    await Promise.all(link.servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
    const [node, mirror] = link.servers.map((server) => `127.0.0.1:${server.address().port}`);
    return Object.assign(link, { nodes: { [node]: nodeId }, mirrorUrl: `http://${mirror}` });
  }

  takeCounts() {
    const counts = this.#counts;
    this.#counts = { node: 0, mirror: 0 };
    return counts;
  }

  close() {
    this.upstream.destroy();
    this.servers.forEach((server) => server.close());
  }

  async #node(stream, { ':path': path }) {
    this.#counts.node++;
    const request = await buffer(stream.iterator({ destroyOnReturn: false }));
    await sleep(this.delay);
    const head = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' };
    const early = this.consensus && this.#isEarly(path, request.subarray(GRPC_PREFIX));
    const reply = early ? NO_CONSENSUS_YET : await buffer(this.upstream.request(head).end(request));
    await sleep(this.delay);
    stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': reply.length ? 0 : 14 })).end(reply);
  }

  #isEarly(path, message) {
    if (path.endsWith('/cryptoTransfer')) {
      const { bodyBytes } = proto.SignedTransaction.decode(proto.Transaction.decode(message).signedTransactionBytes);
      this.#arrivals.set(idOf(proto.TransactionBody.decode(bodyBytes).transactionID), performance.now());
    }
    if (!path.endsWith('/getTransactionReceipts')) return false;
    const arrival = this.#arrivals.get(idOf(proto.Query.decode(message).transactionGetReceipt.transactionID));
    return performance.now() - arrival < this.consensus;
  }

  async #mirror(url, request, response) {
    this.#counts.mirror++;
    const body = await buffer(request);
    await sleep(this.delay);
    const headers = { 'content-type': 'application/json' };
    const reply = await fetch(url + request.url, { method: request.method, headers, body: body.length ? body : undefined });
    const text = await reply.text();
    await sleep(this.delay);
    response.writeHead(reply.status, headers).end(text);
  }
}
