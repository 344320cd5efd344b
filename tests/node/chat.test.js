// `hak chat` with scripted models that stream as OpenAI's and Anthropic's servers do.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';

import { Hak, pay } from './hak.js';

const CONFIG = `
[[policy]]
name = "spending limit"
type = "max_amount"
limits = { HBAR = "100" }

[[policy]]
type = "max_amount"
limits = { HBAR = "50" }
action = "ask"
`;

const halves = (text) => [text.slice(0, text.length / 2), text.slice(text.length / 2)];

/** The events of a reply, which is text or a tool call. */
const WIRES = {
  openai(reply, id) {
    const chunk = (delta, finish_reason = null) => ({ id, object: 'chat.completion.chunk', model: 'script', choices: [{ index: 0, delta, finish_reason }] });
    if (typeof reply === 'string') return [...halves(reply).map((content) => chunk({ content })), chunk({}, 'stop')];
    const start = chunk({ tool_calls: [{ index: 0, id, type: 'function', function: { name: reply.name, arguments: '' } }] });
    const parts = halves(JSON.stringify(reply.arguments)).map((part) => chunk({ tool_calls: [{ index: 0, function: { arguments: part } }] }));
    return [start, ...parts, chunk({}, 'tool_calls')];
  },
  anthropic(reply, id) {
    const [content_block, deltas, stop_reason] =
      typeof reply === 'string'
        ? [{ type: 'text', text: '' }, halves(reply).map((text) => ({ type: 'text_delta', text })), 'end_turn']
        : [
            { type: 'tool_use', id, name: reply.name, input: {} },
            halves(JSON.stringify(reply.arguments)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
            'tool_use',
          ];
    const usage = { input_tokens: 1, output_tokens: 1 };
    return [
      { type: 'message_start', message: { id, type: 'message', role: 'assistant', model: 'script', content: [], usage } },
      { type: 'content_block_start', index: 0, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index: 0, delta })),
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason }, usage },
      { type: 'message_stop' },
    ];
  },
};

/** Runs a chat in which the person types `lines`. A number in `script` is an HTTP error, and a function gives its reply when it is due. */
async function chat(t, provider, script, lines) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const step = script[requests.push(await json(request)) - 1];
    const reply = typeof step === 'function' ? step(hak) : step;
    if (typeof reply === 'number') return response.writeHead(reply).end('{}');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of (WIRES[provider] ?? WIRES.openai)(reply, `id_${requests.length}`)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end(provider === 'anthropic' ? '' : 'data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());

  const hak = new Hak(t, CONFIG);
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const ended = await hak.talk(['chat', '--model', `${provider}:script`, '--base-url', url], lines);
  const balance = hak.run('call', 'get_hbar_balance_query', '{"accountId":"0.0.1003"}').raw.hbarBalance;
  return { ...ended, told: JSON.stringify(requests.at(-1)?.messages), received: Number(balance) - 100_000_000 };
}

for (const provider of ['openai', 'ollama', 'llamacpp', 'anthropic']) {
  test(`${provider}: a payment passes, one is refused, and the person decides two`, async (t) => {
    const script = [pay(5), pay(500), 'One was \u001b[2Jrefused.', pay(60), pay(70), 'Done.'];
    const { code, stdout, stderr, told, received } = await chat(t, provider, script, ['Pay 5, then 500.', 'Now 60 and 70.', 'y', 'n']);
    assert.equal(code, 0, stderr);
    assert.equal(received, 65);
    assert.match(stdout, /→ transfer_hbar_tool.*✓.*→.*✗.*POLICY_BLOCKED.*refused\..*approval.*60 HBAR.*✓.*approval.*✗.*Done\./s);
    assert(!stdout.includes('\u001b'));
    assert.match(told, /Pay 5, then 500.*SUCCESS.*POLICY_BLOCKED.*spending limit.*Now 60.*SUCCESS.*APPROVAL_DENIED/);
  });
}

test('an edit of the file applies to the very next call', async (t) => {
  const afterEdit = (hak) => (hak.write('hak.toml', CONFIG.replace('100', '1')), pay(40));
  const { told, received } = await chat(t, 'openai', [pay(5), afterEdit, 'Done.'], ['Pay 5, then 40.']);
  assert.match(told, /SUCCESS.*POLICY_BLOCKED/);
  assert.equal(received, 5);
});

test('a model that fails after a payment still knows of it when it is asked again', async (t) => {
  const { code, stderr, told, received } = await chat(t, 'openai', [pay(5), 400, 'It is paid.'], ['Pay 5.', 'Try again.']);
  assert.match(stderr, /the model gave no answer/);
  assert.match(told, /Pay 5.*SUCCESS.*Try again/);
  assert.deepEqual([code, received], [0, 5]);
});

test('a model that names no real tool is told so, and an unanswered approval waits', async (t) => {
  const { code, stderr, told, received } = await chat(t, 'openai', [{ name: 'pay', arguments: {} }, pay(60), 'Waiting.'], ['Pay 60.']);
  assert.match(told, /no tool named pay.*PENDING_APPROVAL/);
  assert.deepEqual([code, received], [0, 0], stderr);
});

test('with no model it says how to set one', async (t) => {
  const { code, stderr } = await new Hak(t).talk(['chat'], []);
  assert.equal(code, 2);
  assert.match(stderr, /--model.*HAK_MODEL.*ollama:NAME/s);
});
