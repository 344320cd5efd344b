// A caller that never learns of its payment makes the same call again, with no key. The ledger must show one payment.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { createMCPClient } from '@ai-sdk/mcp';
import { StdioMCPTransport } from '@ai-sdk/mcp/mcp-stdio';

import { command, pay } from './hak.js';
import { network } from './load/support.js';
import { classic } from './sdks.js';

const CALL = ['call', 'transfer_hbar', JSON.stringify(pay(5).arguments), '--json'];
const outcome = ({ raw }) => raw.errorCode ?? raw.status;
const authorised = (hak) => ({ authorization: `Bearer ${hak.options.env.HAK_HTTP_TOKEN}` });

/** A proxy on loopback. `relay` gets the request and a function that forwards it, and gives the reply, or nothing to hang up. */
async function proxy(t, upstream, relay) {
  const server = http.createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await buffer(request);
    const forward = () => new Promise((resolve, reject) => http.request(new URL(url, upstream), { method, headers }, resolve).on('error', reject).end(body));
    const reply = await relay({ url, body: String(body) }, forward).catch(() => {});
    if (reply) reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    else response.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => (server.close(), server.closeAllConnections()));
  return `http://127.0.0.1:${server.address().port}`;
}

/** A network that carries out a payment, but tells `hak` nothing of it until `release`. */
async function stalled(t) {
  const net = await network(t);
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  const mirrorUrl = await proxy(t, net.mirrorUrl, async ({ url }, forward) => (url.includes('/transactions/') && (await opened), forward()));
  await net.control('POST', 'faults', { type: 'receiptsUnavailable', count: 4294967295 });
  return {
    paid: net.paid,
    hak: net.hak({ mirrorUrl }),
    release: () => (open(), net.control('DELETE', 'faults')),
    async hasPaid() {
      while ((await net.paid()) === 0) await sleep(20, undefined, { signal: t.signal });
    },
  };
}

async function assertPaidOnce(net, repeat) {
  assert.equal(await net.paid(), 5, 'HBAR on the ledger');
  assert.match(outcome(repeat), /^(SUCCESS|ALREADY_PAID)$/);
}

describe('one payment is made', { concurrency: 3, timeout: 120_000 }, () => {
  for (const resender of ['the client', 'the proxy']) {
    test(`when a proxy loses the reply, and ${resender} sends the call again`, async (t) => {
      const net = await network(t);
      const hak = net.hak();
      const server = await hak.serve('mcp', '--http', '0');
      let isLost = false;
      const origin = await proxy(t, server.url, async ({ body }, forward) => {
        if (isLost || !body.includes('tools/call')) return forward();
        isLost = true;
        await buffer(await forward());
        return resender === 'the proxy' ? forward() : undefined;
      });
      const client = await hak.connect(classic, classic.client(), { url: `${origin}/mcp`, headers: authorised(hak) });
      if (resender === 'the client') await assert.rejects(client.callTool(pay(5)));
      await assertPaidOnce(net, (await client.callTool(pay(5))).structuredContent);
    });
  }

  for (const way of ['stdio', 'HTTP']) {
    test(`when @ai-sdk/mcp aborts over ${way}`, async (t) => {
      const net = await stalled(t);
      const { hak } = net;
      const server = way === 'HTTP' && (await hak.serve('mcp', '--http', '0'));
      const transport = server ? { type: 'http', url: server.url, headers: authorised(hak) } : new StdioMCPTransport({ command, args: ['mcp'], ...hak.options });
      const client = await createMCPClient({ transport, onUncaughtError() {} });
      try {
        const { transfer_hbar_tool: tool } = await client.tools();
        const call = (abortSignal) => tool.execute(pay(5).arguments, { toolCallId: 'call', messages: [], abortSignal });
        const abort = new AbortController();
        const gaveUp = assert.rejects(call(abort.signal));
        await net.hasPaid();
        abort.abort();
        await net.release();
        await gaveUp;
        const repeat = await call();
        // A server that stops finishes its payments first.
        if (server) await (server.process.kill(), server.closed);
        await assertPaidOnce(net, repeat.structuredContent);
      } finally {
        await client.close();
      }
    });
  }

  for (const signal of ['TERM', 'KILL']) {
    test(`when timeout stops hak call with ${signal}`, async (t) => {
      const net = await stalled(t);
      const first = spawn('timeout', ['--foreground', '--signal', signal, '100', command, ...CALL], { ...net.hak.options, stdio: 'ignore' });
      const closed = once(first, 'close');
      await net.hasPaid();
      // Its time is up.
      first.kill('SIGALRM');
      if (signal === 'KILL') await closed;
      await net.release();
      await closed;
      const { code, stdout } = await net.hak.talk(CALL, []);
      await assertPaidOnce(net, JSON.parse(stdout));
      assert.equal(code, outcome(JSON.parse(stdout)) === 'SUCCESS' ? 0 : 6);
    });
  }

  test('when the agent is killed and starts again at once', async (t) => {
    const net = await stalled(t);
    const { cwd, env } = net.hak.options;
    const start = () => spawn(process.execPath, [fileURLToPath(new URL('agent.js', import.meta.url)), JSON.stringify(pay(5))], { cwd, env: { ...env, HAK_BIN: command } });
    const first = start();
    // Its server shares its standard error, so this also waits for that to exit.
    const closed = once(first, 'close');
    await net.hasPaid();
    first.kill('SIGKILL');
    const second = start();
    await once(second.stderr, 'data');
    await net.release();
    const [stdout] = await Promise.all([text(second.stdout), closed, once(second, 'close')]);
    await assertPaidOnce(net, JSON.parse(stdout));
  });

  const PAYEES = [3, 4, 5, 6, 7, 8, 9, 10, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23].map((number) => `0.0.${1000 + number}`);
  const payroll = { name: 'bulk_transfer_tool', arguments: { transfers: PAYEES.map((accountId) => ({ accountId, amount: 5 })) } };
  const CALLERS = {
    'one client': async (hak) => {
      const client = await hak.connect(classic, classic.client(), { args: ['--plugins', 'all'] });
      return async (call) => (await client.callTool(call)).structuredContent;
    },
    'two processes': async (hak) => async (call) => JSON.parse((await hak.talk(['call', call.name, JSON.stringify(call.arguments), '--plugins', 'all', '--json'], [])).stdout),
  };
  for (const [name, connect] of Object.entries(CALLERS)) {
    for (const call of [pay(5), payroll]) {
      test(`when ${call.name} is called twice in parallel from ${name}`, async (t) => {
        const net = await network(t);
        const make = await connect(net.hak());
        const results = await Promise.all([make(call), make(call)]);
        for (const { accountId } of call.arguments.transfers) assert.equal(await net.paid(accountId), 5, 'HBAR on the ledger');
        assert.deepEqual(results.map(outcome).sort(), ['ALREADY_PAID', 'SUCCESS']);
      });
    }
  }
});
