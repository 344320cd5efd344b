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

const argumentsOf = (call) => (typeof call.arguments === 'string' ? call.arguments : JSON.stringify(call.arguments));

/** The events of a reply, which is text or a tool call, and may be cut off at the length limit. */
const WIRES = {
  openai(reply, id, isCut) {
    const chunk = (delta, finish_reason = null) => ({ id, object: 'chat.completion.chunk', model: 'script', choices: [{ index: 0, delta, finish_reason }] });
    if (typeof reply === 'string') return [...halves(reply).map((content) => chunk({ content })), chunk({}, isCut ? 'length' : 'stop')];
    const start = chunk({ tool_calls: [{ index: 0, id, type: 'function', function: { name: reply.name, arguments: '' } }] });
    const parts = halves(argumentsOf(reply)).map((part) => chunk({ tool_calls: [{ index: 0, function: { arguments: part } }] }));
    return [start, ...parts, chunk({}, isCut ? 'length' : 'tool_calls')];
  },
  'openai-responses'(reply, id, isCut) {
    const status = isCut ? 'incomplete' : 'completed';
    const [empty, whole, kind, text] =
      typeof reply === 'string'
        ? [{ type: 'message', role: 'assistant', content: [] }, { content: [{ type: 'output_text', text: reply, annotations: [] }] }, 'output_text', reply]
        : [{ type: 'function_call', call_id: `call_${id}`, name: reply.name, arguments: '' }, { arguments: argumentsOf(reply) }, 'function_call_arguments', argumentsOf(reply)];
    const item = { id, ...empty, ...whole, status };
    const response = { id: `resp_${id}`, object: 'response', created_at: 1, model: 'script', status: 'in_progress', output: [] };
    return [
      { type: 'response.created', response },
      { type: 'response.output_item.added', output_index: 0, item: { id, ...empty, status: 'in_progress' } },
      ...halves(text).map((delta) => ({ type: `response.${kind}.delta`, item_id: id, output_index: 0, content_index: 0, delta })),
      { type: 'response.output_item.done', output_index: 0, item },
      { type: `response.${status}`, response: { ...response, status, output: [item], incomplete_details: isCut ? { reason: 'max_output_tokens' } : null } },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
  anthropic(reply, id, isCut) {
    const [content_block, deltas, stop_reason] =
      typeof reply === 'string'
        ? [{ type: 'text', text: '' }, halves(reply).map((text) => ({ type: 'text_delta', text })), 'end_turn']
        : [
            { type: 'tool_use', id, name: reply.name, input: {} },
            halves(argumentsOf(reply)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
            'tool_use',
          ];
    const usage = { input_tokens: 1, output_tokens: 1 };
    return [
      { type: 'message_start', message: { id, type: 'message', role: 'assistant', model: 'script', content: [], usage } },
      { type: 'content_block_start', index: 0, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index: 0, delta })),
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: isCut ? 'max_tokens' : stop_reason }, usage },
      { type: 'message_stop' },
    ];
  },
};

/**
 * Runs a chat in which the person types `lines`. A step of `script` is a reply, `{ cut: reply }`, an HTTP error as `{ status, retryAfter }`,
 * `{ silentAfter: number of events }`, or a function that gives one of these when it is due.
 */
async function chat(t, provider, script, lines, ...flags) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const due = script[requests.push({ path: request.url, ...(await json(request)) }) - 1] ?? { status: 400 };
    const step = typeof due === 'function' ? due(hak) : due;
    if (step.status) return response.writeHead(step.status, 'retryAfter' in step ? { 'retry-after': step.retryAfter } : {}).end('{}');
    if (step.silentAfter === 0) return;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const wire = WIRES[provider] ?? WIRES.openai;
    for (const event of wire(step.silentAfter ? 'One moment.' : (step.cut ?? step), `id_${requests.length}`, Boolean(step.cut)).slice(0, step.silentAfter)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    }
    if (!step.silentAfter) response.end(wire === WIRES.openai ? 'data: [DONE]\n\n' : '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());

  const hak = new Hak(t, CONFIG);
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const ended = await hak.talk(['chat', '--model', `${provider}:script`, '--base-url', url, ...flags], lines);
  const last = requests.at(-1);
  return { ...ended, requests, told: JSON.stringify(last?.messages ?? last?.input), received: hak.received() };
}

for (const provider of ['openai', 'openai-responses', 'ollama', 'llamacpp', 'anthropic']) {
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

for (const provider of Object.keys(WIRES)) {
  test(`${provider}: a reply that is cut off is said to be, and no call in it is made`, async (t) => {
    const half = { name: 'transfer_hbar_tool', arguments: '{"transfers":[{"accountId":"0.0.1003","amount":2' };
    const script = [pay(1), { cut: half }, { cut: pay(4) }, { cut: 'I paid one and' }, { cut: 'that is' }];
    const { code, stdout, stderr, told, received } = await chat(t, provider, script, ['Pay 1 and 25.', 'Pay 4.', 'Well?', 'Go on.']);
    assert.equal(stderr.match(/cut off at its length limit/g)?.length, 4, stderr);
    assert.match(stdout, /I paid one and\n/);
    assert.match(told, /SUCCESS.*I paid one and.*Go on/);
    assert.deepEqual([code, received], [1, 1]);
  });
}

test('Responses is told that the tools are not strict, and to keep nothing', async (t) => {
  const [{ path, store, tools }] = (await chat(t, 'openai-responses', ['Hello.'], ['Hello.'])).requests;
  assert.deepEqual([path, store, new Set(tools.map(({ strict }) => strict))], ['/v1/responses', false, new Set([false])]);
});

test('Anthropic is asked to cache the tools and the conversation', async (t) => {
  const [{ tools, messages }] = (await chat(t, 'anthropic', ['Hello.'], ['Hello.'])).requests;
  for (const marked of [tools.at(-1), messages.at(-1).content.at(-1)]) assert.equal(marked.cache_control.type, 'ephemeral');
});

test('a busy server is asked again, and the payment before it is made once', async (t) => {
  const script = [{ status: 429, retryAfter: '0.2' }, pay(5), { status: 529 }, { status: 503, retryAfter: 0 }, 'Paid.'];
  const { code, stderr, requests, received } = await chat(t, 'anthropic', script, ['Pay 5.']);
  assert.match(stderr, /429\. Trying again in 0\.2 s.*529.*503\. Trying again in 0\.0 s/s);
  assert.deepEqual(requests[4], requests[2]);
  assert.deepEqual([code, received], [0, 5]);
});

test('retries end after three, and there is none after a refusal or before a long wait', async (t) => {
  for (const [step, sent, said] of [
    [{ status: 500, retryAfter: 0 }, 4, /500/],
    [{ status: 401 }, 1, /401/],
    [{ status: 429, retryAfter: 3600 }, 1, /wait 3600 seconds/],
    [{ status: 429, retryAfter: new Date(Date.now() + 86_400_000).toUTCString() }, 1, /wait 8\d{4} seconds/],
  ]) {
    const { code, stderr, requests } = await chat(t, 'openai', Array(5).fill(step), ['Hello.']);
    assert.match(stderr, said);
    assert.deepEqual([code, requests.length], [1, sent]);
  }
});

test('a server that falls silent, before or during its reply, is given up on', async (t) => {
  const { code, stderr, requests } = await chat(t, 'openai', [{ silentAfter: 0 }, { silentAfter: 1 }], ['Hello.', 'Hello?'], '--timeout', '1');
  assert.equal(stderr.match(/no answer\n.*sent nothing for 1 s/g)?.length, 2, stderr);
  assert.deepEqual([code, requests.length], [1, 2]);
});

test('an edit of the file applies to the very next call', async (t) => {
  const afterEdit = (hak) => (hak.write('hak.toml', CONFIG.replace('100', '1')), pay(40));
  const { told, received } = await chat(t, 'openai', [pay(5), afterEdit, 'Done.'], ['Pay 5, then 40.']);
  assert.match(told, /SUCCESS.*POLICY_BLOCKED/);
  assert.equal(received, 5);
});

test('a model that fails after a payment still knows of it when it is asked again', async (t) => {
  const { code, stderr, told, received } = await chat(t, 'openai', [pay(5), { status: 400 }, 'It is paid.'], ['Pay 5.', 'Try again.']);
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
