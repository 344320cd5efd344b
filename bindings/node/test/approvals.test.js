// `approvals: 'framework'`: the application's user decides, in a LangGraph interrupt or the AI SDK's tool approval.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { test } from 'node:test';

import { Command, MemorySaver, entrypoint, interrupt, task } from '@langchain/langgraph';
import * as ai6 from 'ai';
import * as ai7 from 'ai-7';
import { AbstractPolicy, Sandbox } from 'hak-agent-kit';
import { HederaAIToolkit } from 'hak-agent-kit/ai-sdk';
import { HederaElizaOSToolkit } from 'hak-agent-kit/elizaos';
import { HederaLangchainToolkit } from 'hak-agent-kit/langchain';
import { HederaMCPToolkit } from 'hak-agent-kit/mcp';
import { coreAccountPlugin, coreAccountQueryPlugin, x402Plugin } from 'hak-agent-kit/plugins';
import { MaxAmountPolicy, RejectToolPolicy } from 'hak-agent-kit/policies';
import { FakeToolCallingModel, createAgent } from 'langchain';

import { aiModel, graphOf } from './models.js';
import { paid, pay, rule } from './support.js';

const TOOL = 'transfer_hbar_tool';
const QUERY = 'get_hbar_balance_query_tool';
const EFFECTS = /60 HBAR.*0\.0\.1003/;
const PROMPT = [{ role: 'user', content: 'Pay.' }];
const THREAD = { configurable: { thread_id: 'thread' } };
const RANDOM_ID = 'call_9fKq2LmZx7TbW4nRv8HsYd3c';
const DAY = 24 * 3600;
const payment = (amount, id = randomUUID()) => ({ name: TOOL, args: pay(amount), id });
const ask = (more) => new MaxAmountPolicy({ limits: { HBAR: 50 }, action: 'ask', ...more });

function setUp(Toolkit, { policy = ask(), sandbox = new Sandbox(), ...more } = {}) {
  const configuration = { plugins: [coreAccountPlugin, coreAccountQueryPlugin], store: 'memory', approvals: 'framework', context: { hooks: [policy] }, ...more };
  const toolkit = new Toolkit({ client: sandbox.client(), configuration });
  const kit = toolkit.getHederaAgentKitAPI();
  /** HBAR on the ledger, and how many approvals wait. */
  const state = async () => (await kit.sweep(), [await paid(sandbox), (await kit.approvals()).length]);
  return { toolkit, kit, sandbox, state };
}

test('a toolkit that cannot ask refuses the setting, and so does any a misspelt one', () => {
  for (const Toolkit of [HederaElizaOSToolkit, HederaMCPToolkit]) assert.throws(() => setUp(Toolkit), { code: 'INVALID_CONFIG' });
  assert.throws(() => setUp(HederaAIToolkit, { approvals: true }), { code: 'INVALID_CONFIG' });
});

const agentOf = (toolkit, ...calls) => createAgent({ model: new FakeToolCallingModel({ toolCalls: [calls, [], []] }), tools: toolkit.getTools(), checkpointer: new MemorySaver() });
const questionsOf = (output) => (output.__interrupt__ ?? []).map(({ value }) => value);
const resultsOf = ({ messages }) => messages.filter(({ type }) => type === 'tool').map(({ content }) => JSON.parse(content).raw);
const resume = (graph, value) => graph.invoke(new Command({ resume: value }), THREAD);

async function interrupted(settings, call = payment(60)) {
  const set = setUp(HederaLangchainToolkit, settings);
  const agent = agentOf(set.toolkit, call);
  const output = await agent.invoke({ messages: PROMPT }, THREAD);
  return { ...set, agent, output, question: questionsOf(output)[0] };
}

test('LangGraph shows the Effects and pays after a yes, once, whatever is replayed', async () => {
  const { agent, question, state } = await interrupted();
  assert.match(question.message, EFFECTS);
  assert.deepEqual([question.approval.effects.outflows.HBAR.amount, await state()], ['60', [0, 1]]);
  const { config } = await agent.graph.getState(THREAD);
  const output = await resume(agent, { id: question.id, approved: true });
  const again = await agent.invoke(null, config);
  assert.deepEqual([questionsOf(output), questionsOf(again), resultsOf(output)[0].status, await state()], [[], [], 'SUCCESS', [60, 0]]);
  assert.equal(resultsOf(again)[0].transactionId, resultsOf(output)[0].transactionId);
});

test('LangGraph denies the approval after a no', async () => {
  const { agent, question, state, kit } = await interrupted();
  const output = await resume(agent, { id: question.id, approved: false });
  assert.deepEqual([resultsOf(output)[0].errorCode, await state()], ['APPROVAL_DENIED', [0, 0]]);
  await assert.rejects(kit.approve(question.approval.id, 'owner'), /was denied/);
});

test('LangGraph takes nothing else for a yes', async () => {
  const { agent, question, state } = await interrupted();
  for (const value of [1, 'yes', { approved: 'yes' }, { id: question.id.replace(/^hak:./, 'hak:z'), approved: true }]) {
    assert.deepEqual(questionsOf(await resume(agent, value)).map(({ id }) => id), [question.id], 'the question is still open');
  }
  const output = await resume(agent, { id: question.id, approved: 'true' });
  assert.deepEqual([resultsOf(output)[0].status, await state()], ['PENDING_APPROVAL', [0, 1]]);
});

for (const [value, hbar] of [[true, 60], [{ approved: true }, 60], [{ approved: false }, 0], [false, 0]]) {
  test(`LangGraph takes the plain answer ${JSON.stringify(value)}`, async () => {
    const { agent, state } = await interrupted();
    assert.deepEqual([questionsOf(await resume(agent, value)), await state()], [[], [hbar, 0]]);
  });
}

test('LangGraph takes a plain yes for no later question', async () => {
  const { agent, state, sandbox } = await interrupted();
  sandbox.advanceClock(DAY + 1);
  await resume(agent, true);
  assert.deepEqual([questionsOf(await agent.invoke(null, THREAD)).length, await state()], [1, [0, 1]]);
});

test('LangGraph takes a plain yes for one task of an entrypoint', async () => {
  const { toolkit, state } = setUp(HederaLangchainToolkit);
  const make = task('make', (call) => toolkit.getTools().find(({ name }) => name === TOOL).invoke({ type: 'tool_call', ...call }));
  const flow = entrypoint({ name: 'flow', checkpointer: new MemorySaver() }, async ([one, other]) => [await make(one), await make(other)]);
  for (const given of [[payment(60), payment(70)], new Command({ resume: true }), null]) await flow.invoke(given, THREAD);
  assert.deepEqual(await state(), [60, 1]);
});

test('LangGraph does not take one plain yes for two questions', async () => {
  const { toolkit, state } = setUp(HederaLangchainToolkit);
  const agent = agentOf(toolkit, payment(60), payment(70));
  await agent.invoke({ messages: PROMPT }, THREAD);
  assert.deepEqual([questionsOf(await resume(agent, true)).length, await state()], [2, [0, 2]]);
});

test("LangGraph does not take an answer that is sent twice for the node's next question", async () => {
  const { toolkit, state } = setUp(HederaLangchainToolkit);
  const graph = graphOf(toolkit.getTools(), [payment(60), payment(70)]);
  const [{ id, value }] = (await graph.invoke({ messages: PROMPT }, THREAD)).__interrupt__;
  for (let round = 0; round < 2; round += 1) await resume(graph, { [id]: true });
  assert.deepEqual(await state(), [Number(value.approval.effects.outflows.HBAR.amount), 1]);
});

test('LangGraph asks anew if what was shown has expired', async () => {
  const { agent, question, state, sandbox } = await interrupted();
  sandbox.advanceClock(DAY + 1);
  const [anew] = questionsOf(await resume(agent, { id: question.id, approved: true }));
  assert.notEqual(anew.approval.id, question.approval.id);
  assert.deepEqual(await state(), [0, 1]);
  await resume(agent, { id: anew.id, approved: true });
  assert.deepEqual(await state(), [60, 0]);
});

test('LangGraph heeds a late no, although no policy would now ask', async () => {
  let asks = true;
  const { agent, question, state, sandbox } = await interrupted({ policy: rule(AbstractPolicy, { action: 'ask', shouldBlockPostCoreAction: () => asks }) });
  sandbox.advanceClock(DAY + 1);
  asks = false;
  assert.deepEqual([resultsOf(await resume(agent, { id: question.id, approved: false }))[0].status, await state()], ['ERROR', [0, 0]]);
});

for (const approved of [true, false]) {
  test(`LangGraph tells of a payment that the owner approved before the user said ${approved ? 'yes' : 'no'}`, async () => {
    const { agent, question, state, kit } = await interrupted();
    await kit.approve(question.approval.id, 'owner');
    assert.deepEqual([resultsOf(await resume(agent, { id: question.id, approved }))[0].status, await state()], ['SUCCESS', [60, 0]]);
  });
}

test('LangGraph does not ask in place of a named approver, or without the setting', async () => {
  for (const settings of [{ policy: ask({ approvers: ['ana'] }) }, { approvals: undefined }]) {
    const { output, question, state } = await interrupted(settings);
    assert.deepEqual([question, resultsOf(output)[0].status, await state()], [undefined, 'PENDING_APPROVAL', [0, 1]]);
  }
});

test("LangGraph's user is one vote of a quorum, however often they are asked", async () => {
  const { agent, question, state, kit, toolkit } = await interrupted({ policy: ask({ quorum: 2 }) });
  assert.equal(resultsOf(await resume(agent, { id: question.id, approved: true }))[0].status, 'PENDING_APPROVAL');
  assert.deepEqual([questionsOf(await agentOf(toolkit, payment(60)).invoke({ messages: PROMPT }, THREAD)), await state()], [[], [0, 1]]);
  await kit.approve(question.approval.id, 'owner');
  assert.deepEqual(await state(), [60, 0]);
});

test('a LangChain call that nothing could resume stays pending', async () => {
  const { toolkit, state } = setUp(HederaLangchainToolkit);
  const alone = await toolkit.getTools().find(({ name }) => name === TOOL).invoke(pay(60));
  const unsaved = await graphOf(toolkit.getTools(), [payment(60)], undefined, {}).invoke({ messages: PROMPT });
  assert.deepEqual([JSON.parse(alone).raw.status, resultsOf(unsaved)[0].status, await state()], ['PENDING_APPROVAL', 'PENDING_APPROVAL', [0, 1]]);
});

const SHAPES = {
  'one node': (toolkit, calls) => graphOf(toolkit.getTools(), calls),
  'a task each': (toolkit, calls) => agentOf(toolkit, ...calls),
  'a subgraph': (toolkit, calls) => graphOf([], [], graphOf(toolkit.getTools(), calls, undefined, {})),
};

for (const [kind, build, form] of Object.entries(SHAPES).flatMap((shape) => [[...shape, 'named'], [...shape, 'plain']])) {
  test(`LangGraph gives each of several calls in ${kind} its own ${form} answer`, async () => {
    const { toolkit, state } = setUp(HederaLangchainToolkit);
    const graph = build(toolkit, [60, 70, 5, 80].map((amount) => payment(amount)));
    const asked = [];
    let output = await graph.invoke({ messages: PROMPT }, THREAD);
    while (output.__interrupt__?.length && asked.length < 4) {
      const answers = output.__interrupt__.map(({ id, value }) => {
        const { amount } = value.approval.effects.outflows.HBAR;
        asked.push(amount);
        return [id, form === 'plain' ? amount !== '70' : { id: value.id, approved: amount !== '70' }];
      });
      output = await resume(graph, Object.fromEntries(answers));
    }
    assert.deepEqual([asked.sort(), await state()], [['60', '70', '80'], [145, 0]]);
    assert.deepEqual(resultsOf(output).map(({ status }) => status), ['SUCCESS', 'ERROR', 'SUCCESS', 'SUCCESS']);
  });
}

test("a node's own interrupt is not handed the answer about a payment", async () => {
  const { toolkit, state } = setUp(HederaLangchainToolkit);
  const [transfer, call] = [toolkit.getTools().find(({ name }) => name === TOOL), { type: 'tool_call', ...payment(60) }];
  let heard;
  const graph = graphOf([], [], async () => {
    const message = await transfer.invoke(call);
    heard = interrupt('Anything else?');
    return { messages: [message] };
  });
  const [{ id }] = questionsOf(await graph.invoke({ messages: PROMPT }, THREAD));
  const [asked] = (await resume(graph, 'no answer')).__interrupt__;
  await resume(graph, { [asked.id]: 'nor this' });
  assert.deepEqual(questionsOf(await resume(graph, { id, approved: true })), ['Anything else?']);
  await resume(graph, 'No, thanks.');
  assert.deepEqual([heard, await state()], ['No, thanks.', [60, 0]]);
});

test('LangGraph asks about a query', async () => {
  const { agent, question } = await interrupted({ policy: new RejectToolPolicy([QUERY], { action: 'ask' }) }, { name: QUERY, args: {}, id: 'call_0' });
  assert.equal(resultsOf(await resume(agent, { id: question.id, approved: true }))[0].status, 'SUCCESS');
});

/** One request to the AI SDK. It gives the messages so far, as JSON brings them back, and the parts of its step. */
async function request({ sdk, isNative, streams, scope }, toolkit, messages, ...turns) {
  const settings = { model: aiModel(...turns), messages, tools: toolkit.getTools({ scope }), toolApproval: isNative ? toolkit.toolApproval() : undefined };
  await toolkit.recordDenials(messages, { scope });
  const result = await (streams ? sdk.streamText : sdk.generateText)(settings);
  const content = await result.content;
  const added = (await result.responseMessages) ?? (await result.response).messages;
  const results = added.flatMap((message) => message.content).filter(({ type }) => type === 'tool-result').map(({ output }) => output.value?.raw ?? output);
  return { messages: JSON.parse(JSON.stringify([...messages, ...added])), asked: content.filter(({ type }) => type === 'tool-approval-request'), results };
}

const WAYS = {
  'AI SDK 6': { sdk: ai6 },
  'AI SDK 6, streaming,': { sdk: ai6, streams: true },
  'AI SDK 7': { sdk: ai7, isNative: true },
  'AI SDK 7, streaming,': { sdk: ai7, isNative: true, streams: true },
};

for (const [name, way] of Object.entries(WAYS)) {
  /** The call id is one that the provider reuses, so only the question can tie the requests together. */
  async function asked(settings, calls = [payment(60, 'call_0')]) {
    const set = setUp(HederaAIToolkit, settings);
    const first = await request(way, set.toolkit, PROMPT, calls);
    const response = (part, approved) => ({ type: 'tool-approval-response', approvalId: part.approvalId, approved, reason: way.isNative ? undefined : set.toolkit.questionOf(part).id });
    const answered = (...answers) => [...first.messages, { role: 'tool', content: answers.map((approved, index) => response(first.asked[index], approved)) }];
    return { ...set, first, answered, send: (messages, ...turns) => request(way, set.toolkit, messages, ...turns) };
  }

  test(`${name} shows the Effects and pays after a yes, once, in any process and however late it is sent again`, async (t) => {
    const folder = mkdtempSync(`${tmpdir()}/hak-`);
    t.after(() => rmSync(folder, { recursive: true }));
    const store = { sqlite: `${folder}/store.db` };
    const { toolkit, kit, sandbox, first, answered, state } = await asked({ store });
    assert.match(way.isNative ? first.asked[0].reason : toolkit.questionOf(first.asked[0]).message, EFFECTS);
    assert.deepEqual(await state(), [0, 1]);
    const other = setUp(HederaAIToolkit, { sandbox, store });
    const { results: [paying] } = await request(way, other.toolkit, answered(true));
    sandbox.advanceClock(2 * 3600);
    const { results: [again] } = await request(way, toolkit, answered(true));
    assert.deepEqual([paying.status, again.transactionId, await state()], ['SUCCESS', paying.transactionId, [60, 0]]);
    await Promise.all([kit.shutdown(), other.kit.shutdown()]);
  });

  test(`${name} gives each call its own answer, and asks about none that passes`, async () => {
    const { first, answered, send, state } = await asked({}, [payment(60, 'call_0'), payment(5, 'call_1'), payment(70, 'call_2')]);
    assert.deepEqual([first.asked.length, await state()], [2, [5, 2]]);
    const { messages } = await send(answered(false, true));
    assert.deepEqual(await state(), [75, 0]);
    const repeat = await send([...messages, ...PROMPT], [payment(60, 'call_0')]);
    assert.deepEqual([repeat.asked, repeat.results[0].errorCode, await state()], [[], 'APPROVAL_DENIED', [75, 0]]);
  });

  if (way.streams) {
    test(`${name} takes a yes that comes back in a chat's UI messages`, async () => {
      const { toolkit, state } = setUp(HederaAIToolkit);
      const { streamText, readUIMessageStream, convertToModelMessages } = way.sdk;
      const result = streamText({ model: aiModel([payment(60, RANDOM_ID)]), messages: PROMPT, tools: toolkit.getTools(), toolApproval: way.isNative ? toolkit.toolApproval() : undefined });
      let message;
      for await (message of readUIMessageStream({ stream: result.toUIMessageStream() }));
      const part = message.parts.at(-1);
      Object.assign(part, { state: 'approval-responded', approval: { ...part.approval, approved: true } });
      await request(way, toolkit, [...PROMPT, ...(await convertToModelMessages([JSON.parse(JSON.stringify(message))]))]);
      assert.deepEqual(await state(), [60, 0]);
    });
    continue;
  }

  test(`${name} takes a yes for nothing but what was shown`, async () => {
    const { sandbox, answered, send, state } = await asked();
    // AI SDK 6 refuses this answer itself, and 7 takes it for a yes.
    await send(answered('no')).catch((error) => assert.match(error.message, /Invalid prompt/));
    assert.deepEqual(await state(), [0, 1]);
    sandbox.advanceClock(DAY + 1);
    for (let round = 0; round < 2; round += 1) assert.equal((await send(answered(true))).results[0].status, 'PENDING_APPROVAL');
    assert.deepEqual(await state(), [0, 1]);
  });

  test(`${name} tells of a payment that the owner approved long before the yes`, async () => {
    const { kit, sandbox, answered, send, state } = await asked();
    await kit.approve((await kit.approvals())[0].id, 'owner');
    sandbox.advanceClock(2 * 3600);
    assert.deepEqual([(await send(answered(true))).results[0].status, await state()], ['SUCCESS', [60, 0]]);
  });

  test(`${name} does not ask in place of a named approver, or without the setting`, async () => {
    for (const settings of [{ policy: ask({ approvers: ['ana'] }) }, { approvals: undefined }]) {
      const { first, state } = await asked(settings);
      assert.deepEqual([first.asked, first.results[0].status, await state()], [[], 'PENDING_APPROVAL', [0, 1]]);
    }
  });

  test(`${name} asks about a query`, async () => {
    const { answered, send } = await asked({ policy: new RejectToolPolicy([QUERY], { action: 'ask' }) }, [{ name: QUERY, args: {}, id: 'call_0' }]);
    assert.equal((await send(answered(true))).results[0].status, 'SUCCESS');
  });
}

/** Asks about a payment, and gives a function that sends the answer as `addToolApprovalResponse` does. */
async function plainly(way, toolkit, id) {
  const { messages, asked: [{ approvalId }] } = await request(way, toolkit, PROMPT, [payment(60, id)]);
  return async (approved) => (await request(way, toolkit, [...messages, { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved }] }])).results[0];
}

for (const [name, way, id] of [['6', { sdk: ai6 }, RANDOM_ID], ['6 with a scope', { sdk: ai6, scope: 'chat 7' }, 'call_0'], ['7 with no toolApproval', { sdk: ai7 }, RANDOM_ID]]) {
  test(`AI SDK ${name} takes a plain yes, and pays once`, async () => {
    const { toolkit, sandbox, state } = setUp(HederaAIToolkit);
    const answer = await plainly(way, toolkit, id);
    const { transactionId } = await answer(true);
    sandbox.advanceClock(2 * 3600);
    assert.deepEqual([(await answer(true)).transactionId, await state()], [transactionId, [60, 0]]);
  });

  test(`AI SDK ${name} takes a plain no`, async () => {
    const { toolkit, state } = setUp(HederaAIToolkit);
    await (await plainly(way, toolkit, id))(false);
    assert.deepEqual(await state(), [0, 0]);
  });

  test(`AI SDK ${name} takes a plain yes for no later question`, async () => {
    const { toolkit, sandbox, state } = setUp(HederaAIToolkit);
    const answer = await plainly(way, toolkit, id);
    sandbox.advanceClock(DAY + 1);
    await answer(true);
    await answer(true);
    await plainly(way, toolkit, id);
    assert.deepEqual([(await answer(true)).status, await state()], ['PENDING_APPROVAL', [0, 1]]);
  });
}

test('a plain AI SDK yes does not count if the call has no id of its own, and the developer is told', async () => {
  const { toolkit, state } = setUp(HederaAIToolkit);
  const { messages, asked: [{ approvalId }] } = await request({ sdk: ai6 }, toolkit, PROMPT, [payment(60, 'call_0')]);
  const warned = once(process, 'warning');
  const { results } = await request({ sdk: ai6 }, toolkit, [...messages, { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] }]);
  assert.deepEqual([results[0].status, await state()], ['PENDING_APPROVAL', [0, 1]]);
  assert.match((await warned)[0].message, /questionOf/);
});

test("an AI SDK payment that nobody is asked about waits for the application's own execute", async () => {
  const { toolkit, state } = setUp(HederaAIToolkit);
  await ai6.generateText({ model: aiModel([payment(5)]), messages: PROMPT, tools: { [TOOL]: { ...toolkit.getTools()[TOOL], execute: async () => ({ refused: true }) } } });
  assert.deepEqual(await state(), [0, 0]);
});

test('the AI SDK does not send a POST twice to learn whether to ask', async (t) => {
  let requests = 0;
  const service = createServer((_request, response) => response.end(String((requests += 1)))).listen(0, '127.0.0.1');
  await once(service, 'listening');
  t.after(() => service.close());
  const host = `127.0.0.1:${service.address().port}`;
  const { toolkit } = setUp(HederaAIToolkit, { plugins: [x402Plugin], x402: { hosts: [`http://${host}`] } });
  const calls = [{ method: 'POST' }, { body: 'one' }].map((more) => ({ name: 'x402_fetch_tool', args: { url: `http://${host}/order`, ...more }, id: randomUUID() }));
  const { results } = await request({ sdk: ai6 }, toolkit, PROMPT, calls);
  assert.deepEqual([results.map(({ status }) => status), requests], [['SUCCESS', 'SUCCESS'], 2]);
});
