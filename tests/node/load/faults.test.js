// Nodes and mirrors that misbehave. Each stands on loopback in front of the test's own sandbox.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { pay } from '../hak.js';
import { crowd, isFull, network } from './support.js';

const PAYMENTS = isFull ? 500 : 12;

async function listen(t, server) {
  const sockets = new Set();
  await once(server.on('connection', (socket) => sockets.add(socket)).listen(0, '127.0.0.1'), 'listening');
  t.after(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  return `127.0.0.1:${server.address().port}`;
}

const frame = (message) => Buffer.concat([Buffer.of(0, 0, 0, 0, message.length), message]);
const noise = (seed) => createHash('sha256').update(String(seed)).digest();

/** What a bad node does with a request. `forward` has the real node act on it. */
const NODES = {
  'is slow': async (forward) => (await sleep(300), forward()),
  'executes and then says nothing': async (forward) => (await forward(), new Promise(() => {})),
  'executes and then hangs up': async (forward) => (await forward(), Promise.reject(new Error('hang up'))),
  'executes and answers noise': async (forward, count) => (await forward(), frame(noise(count))),
  'executes and cuts its answer short': async (forward) => (await forward(), Buffer.of(0, 0, 0, 0, 9, 1)),
  'executes and announces a huge answer': async (forward) => (await forward(), Buffer.of(0, 127, 255, 255, 255)),
  'accepts and forgets': async () => frame(Buffer.of()),
};

async function badNode(t, upstreamAddress, behave) {
  const upstream = http2.connect(`http://${upstreamAddress}`).on('error', () => {});
  t.after(() => upstream.destroy());
  let count = 0;
  const serve = async (stream, path) => {
    const request = await buffer(stream.iterator({ destroyOnReturn: false }));
    const head = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' };
    const reply = await behave(() => buffer(upstream.request(head).end(request)), count++);
    stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 })).end(reply);
  };
  const address = await listen(t, http2.createServer().on('stream', (stream, head) => serve(stream.on('error', () => {}), head[':path']).catch(() => stream.destroy())));
  return { address, requests: () => count };
}

/** Makes keyed payments, repeating any whose outcome is unknown, and holds the answers against the ledger. */
async function paysEachOnce(net, hak) {
  const { url } = await hak.serve('mcp', '--http', '127.0.0.1:0');
  await crowd(64, PAYMENTS, async (number, caller) => {
    // Amounts differ by tinybars, since the kit refuses a row that a call in doubt may have paid.
    const amount = `1.${String(number).padStart(8, '0')}`;
    let raw;
    for (let tries = 0; tries < 3 && (raw?.status ?? 'UNKNOWN') === 'UNKNOWN'; tries++) ({ raw } = await caller.call(url, pay(amount, { idempotencyKey: `payment ${number}` })));
    assert.equal(raw.status, 'SUCCESS', JSON.stringify(raw));
  });
  // The mirror may be lagging.
  for (let waits = 0; waits < 100 && (await net.paid()) < PAYMENTS; waits++) await sleep(100);
  assert.equal(await net.paid(), PAYMENTS);
}

const call = async (hak, { name, arguments: params }) => JSON.parse((await hak.talk(['call', name, JSON.stringify(params), '--plugins', 'all', '--json'], [])).stdout).raw;

describe('each payment is made once', { concurrency: 4 }, () => {
  for (const [name, behave] of Object.entries(NODES)) {
    test(`when the only node at first ${name}`, async (t) => {
      const net = await network(t);
      let isBad = true;
      const node = await badNode(t, Object.keys(net.nodes)[0], (forward, count) => {
        isBad &&= count < PAYMENTS * 2;
        return isBad ? behave(forward, count) : forward();
      });
      await paysEachOnce(net, net.hak({ nodes: { [node.address]: '0.0.3' } }));
      assert.ok(node.requests() >= PAYMENTS * 2);
    });
  }

  test('when nodes are busy, down and lose requests and replies', async (t) => {
    const net = await network(t);
    const closed = http.createServer();
    const down = await listen(t, closed);
    closed.close();
    for (const type of ['busy', 'dropReply', 'dropRequest', 'receiptsUnavailable']) await net.control('POST', 'faults', { type, count: 4 });
    await paysEachOnce(net, net.hak({ nodes: { [down]: '0.0.4', ...net.nodes } }));
  });

  test('under a budget, when the mirror lags and throttles', async (t) => {
    const net = await network(t);
    await net.control('PUT', 'mirror-lag', { seconds: 2 });
    await net.control('POST', 'faults', { type: 'mirrorThrottled', count: 3 });
    await paysEachOnce(net, net.hak({ config: '[[policy]]\ntype = "budget"\nlimits = { HBAR = "1000" }\nper = "24h"' }));
  });
});

describe('a query ends', { concurrency: 4 }, () => {
  const LISTS = [
    ['get_account_token_balances_query_tool', { accountId: '0.0.1003' }],
    ['get_topic_messages_query_tool', { topicId: '0.0.5005' }],
    ['get_pending_airdrop_tool', { accountId: '0.0.1003' }],
  ];

  /** A mirror that answers lists itself, and passes on the rest. */
  async function mirror(t, net, answer) {
    const serve = async ({ url }, response) => {
      if (/\/(tokens|messages|pending)\?/.test(url)) return answer(url, response);
      const reply = await fetch(net.mirrorUrl + url);
      response.writeHead(reply.status).end(await reply.text());
    };
    return `http://${await listen(t, http.createServer((request, response) => serve(request, response).catch(() => response.destroy())))}`;
  }

  test('when the mirror pages without end', async (t) => {
    const net = await network(t);
    let pages = 0;
    const endless = (url, response) => response.end(JSON.stringify({ tokens: [], messages: [], airdrops: [], links: { next: `${url.split('?')[0]}?limit=100&page=${++pages}` } }));
    const hak = net.hak({ mirrorUrl: await mirror(t, net, endless) });
    for (const [name, params] of LISTS) {
      pages = 0;
      const raw = await call(hak, { name, arguments: params });
      assert.ok(pages > 1 && pages <= 50, `${name} read ${pages} pages`);
      assert.ok(raw.status === 'ERROR' || raw.hasMore, `${name} calls its list whole: ${JSON.stringify(raw)}`);
    }
  });

  const NONSENSE = {
    'answers with a web page': (_, response) => response.end('<html>Maintenance</html>'),
    'answers without end': async (_, response) => {
      while (!response.destroyed) await new Promise((resolve) => response.write(Buffer.alloc(1 << 20, '['), resolve));
    },
  };
  for (const [name, answer] of Object.entries(NONSENSE)) {
    test(`in an error when the mirror ${name}`, async (t) => {
      const net = await network(t);
      const hak = net.hak({ mirrorUrl: await mirror(t, net, answer) });
      assert.equal((await call(hak, { name: LISTS[0][0], arguments: LISTS[0][1] })).errorCode, 'MIRROR_UNAVAILABLE');
    });
  }
});
