// A framework makes again a call that the model made once. The ledger must show one payment, and the replay gets the first result.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { AgentRuntime, DefaultMessageService } from '@elizaos/core';
import { Command, MemorySaver, interrupt } from '@langchain/langgraph';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { generateText, stepCountIs } from 'ai';
import { AbstractHook, Sandbox } from 'hak-agent-kit';
import { HederaADKToolkit } from 'hak-agent-kit/adk';
import { HederaAIToolkit } from 'hak-agent-kit/ai-sdk';
import { HederaElizaOSToolkit } from 'hak-agent-kit/elizaos';
import { HederaLangchainToolkit } from 'hak-agent-kit/langchain';
import { HederaMCPToolkit } from 'hak-agent-kit/mcp';
import { coreAccountPlugin } from 'hak-agent-kit/plugins';
import { FakeToolCallingModel, createAgent, tool } from 'langchain';
import { z } from 'zod';

import { adkChat, aiModel, graphOf } from './models.js';
import { paid, pay, rule } from './support.js';

const TOOL = 'transfer_hbar_tool';
/** As some providers give it in every turn. */
const REUSED_ID = `functions.${TOOL}:0`;
const PROMPT = [{ role: 'user', content: 'Pay 5.' }];

/** A framework's toolkit on a new sandbox, with each call that it makes of the kit. */
function watched(t, Toolkit, context) {
  const sandbox = new Sandbox();
  const toolkit = new Toolkit({ client: sandbox.client(), configuration: { plugins: [coreAccountPlugin], context } });
  const { mock } = t.mock.method(toolkit.getHederaAgentKitAPI(), 'run');
  const ids = () => mock.calls.map((call) => call.arguments[2].callId);
  async function assertReplayed() {
    const [id, ...later] = ids();
    assert.ok(id, 'the call has an id');
    assert.deepEqual(later, [id], 'it is made once more, with that id');
    assert.equal(await paid(sandbox), 5, 'HBAR on the ledger');
    const [first, again] = await Promise.all(mock.calls.map(async (call) => JSON.parse(await call.result).raw));
    assert.deepEqual([again.status, again.transactionId], ['SUCCESS', first.transactionId]);
  }
  return { toolkit, sandbox, ids, assertReplayed };
}

const THREAD = { configurable: { thread_id: 'thread' } };
const payment = (id) => ({ name: TOOL, args: pay(5), id });
const agentOf = (toolkit, checkpointer) => createAgent({ model: new FakeToolCallingModel({ toolCalls: [[payment(randomUUID())], [], []] }), tools: toolkit.getTools(), checkpointer });

test('LangGraph resumes a node in which another tool interrupted', async (t) => {
  const { toolkit, assertReplayed } = watched(t, HederaLangchainToolkit);
  const { run } = toolkit.getHederaAgentKitAPI();
  const afterPayment = async () => {
    while (run.mock.callCount() === 0) await new Promise(setImmediate);
    await run.mock.calls[0].result;
    return interrupt('Go on?');
  };
  const ask = tool(afterPayment, { name: 'ask', description: 'Asks.', schema: z.object({}) });
  const graph = graphOf([...toolkit.getTools(), ask], [payment(REUSED_ID), { name: 'ask', args: {}, id: 'functions.ask:1' }]);
  await graph.invoke({ messages: PROMPT }, THREAD);
  await graph.invoke(new Command({ resume: 'yes' }), THREAD);
  await assertReplayed();
});

test("LangGraph's checkpointer fails after the tool", async (t) => {
  const { toolkit, ids, assertReplayed } = watched(t, HederaLangchainToolkit);
  const checkpointer = new MemorySaver();
  const agent = agentOf(toolkit, checkpointer);
  let isDown = true;
  for (const name of ['put', 'putWrites']) {
    const save = checkpointer[name].bind(checkpointer);
    checkpointer[name] = async (...args) => (ids().length === 1 && isDown ? Promise.reject(new Error('the database is down')) : save(...args));
  }
  await assert.rejects(agent.invoke({ messages: PROMPT }, { ...THREAD, durability: 'sync' }), /is down/);
  isDown = false;
  await agent.invoke(null, THREAD);
  await assertReplayed();
});

test('LangGraph replays from the checkpoint before the tools', async (t) => {
  const { toolkit, assertReplayed } = watched(t, HederaLangchainToolkit);
  const agent = agentOf(toolkit, new MemorySaver());
  await agent.invoke({ messages: PROMPT }, THREAD);
  let before;
  for await (const state of agent.graph.getStateHistory(THREAD)) if (state.next.includes('tools')) before = state;
  await agent.invoke(null, before.config);
  await assertReplayed();
});

test('a LangChain call id that the provider reuses is never taken for a replay', async (t) => {
  const { toolkit, ids } = watched(t, HederaLangchainToolkit);
  for (let run = 0; run < 2; run += 1) await graphOf(toolkit.getTools(), [payment(REUSED_ID)]).invoke({ messages: PROMPT }, THREAD);
  await toolkit.getTools().find(({ name }) => name === TOOL).invoke({ type: 'tool_call', ...payment(REUSED_ID) }, THREAD);
  const [first, second, outsideAGraph] = ids();
  assert.ok(first && second && first !== second);
  assert.equal(outsideAGraph, undefined);
});

/** A model that gives these answers in turn: a call with this id, an error, or with none left, text. */
const scripted = (...turns) => aiModel(...turns.map((turn) => (turn instanceof Error ? turn : [payment(turn)])));

for (const [kind, id, options] of [['a random call id', 'call_9fKq2LmZx7TbW4nRv8HsYd3c'], ['a reused call id and a scope', REUSED_ID, { scope: 'chat 7' }]]) {
  test(`the AI SDK is sent an approval's messages again, with ${kind}`, async (t) => {
    const { toolkit, assertReplayed } = watched(t, HederaAIToolkit);
    const model = scripted(id, new Error('the model is down'));
    const generate = (messages) => generateText({ model, messages, tools: { [TOOL]: { ...toolkit.getTools(options)[TOOL], needsApproval: true } } });
    const { content, response } = await generate(PROMPT);
    const { approvalId } = content.find(({ type }) => type === 'tool-approval-request');
    const sent = JSON.stringify([...PROMPT, ...response.messages, { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] }]);
    await assert.rejects(generate(JSON.parse(sent)), /is down/);
    await generate(JSON.parse(sent));
    await assertReplayed();
  });
}

test('an AI SDK call id that the provider reuses is never taken for a replay', async (t) => {
  const { toolkit, ids } = watched(t, HederaAIToolkit);
  const converse = (options, ...turns) => generateText({ model: scripted(...turns), messages: PROMPT, tools: toolkit.getTools(options), stopWhen: stepCountIs(5) });
  await converse({ scope: 'one' }, REUSED_ID, REUSED_ID);
  await converse({ scope: 'another' }, REUSED_ID);
  assert.equal(new Set(ids().filter(Boolean)).size, 3);
  const guessable = [REUSED_ID, 'functions.pay_supplier_invoice:0', 'sendHbarToRecipientAccount_1', 'call_0', 'call_x7k2m9qa', 'chatcmpl-tool-12', 'call_000000000000000000000001', `call_${TOOL}_1`];
  for (const id of guessable) await converse({}, id);
  assert.deepEqual(ids().slice(3), guessable.map(() => undefined));
});

function cacheOf(rows = new Map()) {
  return { getCache: async (key) => rows.has(key) ? JSON.parse(rows.get(key)) : undefined, setCache: async (key, value) => Boolean(rows.set(key, JSON.stringify(value))) };
}

/** A model that asks for these amounts in turn, and never words a memo in the same way twice. */
const rewording = (...amounts) => () => ({ ...pay(amounts.length > 1 ? amounts.shift() : amounts[0]), transactionMemo: randomUUID() });

/** A function that has a new runtime handle a message, with a plan that names the action so many times. It gives the actions' results. */
function eliza(toolkit, model = () => pay(5), cache = cacheOf()) {
  const runtime = new AgentRuntime({ character: { name: 'Clerk', bio: [] }, adapter: { log: async () => {}, createMemory: async () => {}, ...cache } });
  toolkit.getTools().forEach((action) => runtime.registerAction(action));
  runtime.registerModel('TEXT_LARGE', async (_, { prompt }) => (prompt.includes('JSON Schema of its parameters') ? JSON.stringify(await model(prompt)) : handle.decide()), 'scripted');
  const messageOf = (id) => ({ id, entityId: randomUUID(), roomId: runtime.agentId, content: { text: 'Pay 5.' } });
  async function handle(id, times = 1, message = messageOf(id)) {
    await runtime.processActions(message, [{ ...message, content: { actions: Array(times).fill('TRANSFER_HBAR_TOOL') } }], undefined, async () => []);
    return runtime.getActionResults(id).map(({ data }) => data.raw);
  }
  return Object.assign(handle, { runtime, messageOf });
}

test('ElizaOS handles a message twice', async (t) => {
  const { toolkit, ids, assertReplayed } = watched(t, HederaElizaOSToolkit);
  const [handle, id] = [eliza(toolkit), randomUUID()];
  await handle(id);
  await handle(id);
  await assertReplayed();
  await handle(randomUUID());
  assert.notEqual(ids()[2], ids()[0]);
});

test('an ElizaOS model that answers nothing is asked once', async (t) => {
  const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit);
  const model = t.mock.fn(() => pay(5), () => undefined, { times: 1 });
  const [{ errorCode }] = await eliza(toolkit, model)(randomUUID());
  assert.deepEqual([errorCode, model.mock.callCount(), await paid(sandbox)], ['INVALID_PARAMS', 1, 0]);
});

test('an ElizaOS reply names the action twice', async (t) => {
  const { toolkit, assertReplayed } = watched(t, HederaElizaOSToolkit);
  await eliza(toolkit)(randomUUID(), 2);
  await assertReplayed();
});

test('ElizaOS replays a message after a restart, and the model would reword the memo', async (t) => {
  const { toolkit, sandbox, assertReplayed } = watched(t, HederaElizaOSToolkit);
  const [cache, id] = [cacheOf(), randomUUID()];
  for (let start = 0; start < 2; start += 1) await eliza(toolkit, rewording(5), cache)(id);
  await assertReplayed();
  await eliza(toolkit, rewording(5), cache)(randomUUID());
  assert.equal(await paid(sandbox), 10, 'another message is another payment');
});

/** The model's amounts, how many times each handling's plan names the action, and the HBAR on the ledger after each. */
for (const [what, amounts, plans, totals] of [
  ['a plan of two payments makes each once', [5, 7], [2, 2, 1], [12, 12, 12]],
  ['a longer plan adds no payment', [5], [1, 2], [5, 5]],
  ['the model may correct invalid parameters', ['five', 5], [1, 1, 1], [0, 5, 5]],
  ['the model may correct a payment that the network refused', [2e9, 5], [1, 1, 1], [0, 5, 5]],
  ["the model may correct a plan's second payment", [5, 'seven', 7], [2, 2, 2], [5, 12, 12]],
  ['a step that a later one corrected is not corrected again', ['five', 5], [2, 2, 1], [5, 5, 5]],
]) {
  test(`when ElizaOS replays a message, ${what}`, async (t) => {
    const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit);
    const [handle, id, seen] = [eliza(toolkit, rewording(...amounts)), randomUUID(), []];
    const message = handle.messageOf(id);
    for (const times of plans) seen.push((await handle(id, times, message), await paid(sandbox)));
    assert.deepEqual(seen, totals);
  });
}

test('an ElizaOS replay finishes a plan that was cut short', async (t) => {
  const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit);
  const [cache, id, model] = [cacheOf(), randomUUID(), t.mock.fn(rewording(5, 7))];
  model.mock.mockImplementationOnce(() => Promise.reject(new Error('the model is down')), 1);
  await assert.rejects(eliza(toolkit, model, cache)(id, 2), /is down/);
  await eliza(toolkit, model, cache)(id, 2);
  assert.equal(await paid(sandbox), 12);
  assert.ok(model.mock.calls[2].arguments[0].includes(model.mock.calls[0].result.transactionMemo), 'the model is told of the first payment');
});

test('ElizaOS handles a message three times at once', async (t) => {
  const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit);
  const [handle, id] = [eliza(toolkit, rewording(5)), randomUUID()];
  await Promise.all([handle(id, 2), handle(id, 2), handle(id, 2)]);
  assert.equal(await paid(sandbox), 10);
});

test('ElizaOS replays a message that timed out once it had paid', async (t) => {
  const id = randomUUID();
  const timeOut = t.mock.fn(() => {}, () => handle.runtime.emitEvent('RUN_TIMEOUT', { messageId: id }), { times: 1 });
  const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit, { hooks: [rule(AbstractHook, { postToolExecutionHook: timeOut })] });
  const handle = eliza(toolkit, rewording(5));
  await assert.rejects(handle(id), /timed out/);
  assert.deepEqual([(await handle(id))[0].status, await paid(sandbox)], ['SUCCESS', 5]);
});

test('an ElizaOS replay that fails does not free the parameters that paid', async (t) => {
  const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit);
  const [handle, id] = [eliza(toolkit, rewording(5)), randomUUID()];
  await handle(id);
  toolkit.getHederaAgentKitAPI().run.mock.mockImplementationOnce(async () => JSON.stringify({ raw: { status: 'ERROR', errorCode: 'STORE_UNAVAILABLE' }, humanMessage: 'Down.' }));
  assert.deepEqual([(await handle(id))[0].status, (await handle(id))[0].status, await paid(sandbox)], ['ERROR', 'SUCCESS', 5]);
});

test('an ElizaOS replay does not reword its way past ALREADY_PAID, and a dry run holds nothing up', async (t) => {
  const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit);
  const model = t.mock.fn(rewording(5), () => pay(5), { times: 2 });
  const [handle, id] = [eliza(toolkit, model), randomUUID()];
  await toolkit.getHederaAgentKitAPI().call(TOOL, pay(5), { dryRun: true });
  await handle(randomUUID());
  assert.deepEqual([(await handle(id))[0].errorCode, (await handle(id))[0].errorCode, await paid(sandbox)], ['ALREADY_PAID', 'ALREADY_PAID', 5]);
});

test("ElizaOS's multi-step mode makes two payments, each once", async (t) => {
  const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit);
  const [handle, id] = [eliza(toolkit, rewording('five', 5, 7)), randomUUID()];
  const message = handle.messageOf(id);
  handle.decide = () => '<response><thought>Pay.</thought><action>TRANSFER_HBAR_TOOL</action><text>Paid.</text></response>';
  for (const [steps, delivered] of [[3, message], [2, message], [2, handle.messageOf(id)]]) {
    await new DefaultMessageService().runMultiStepCore(handle.runtime, delivered, undefined, undefined, { maxMultiStepIterations: steps });
    assert.equal(await paid(sandbox), 12);
  }
});

const down = () => Promise.reject(new Error('the database is down'));
for (const [fault, broken] of [['cannot be read', { getCache: down }], ['cannot be written', { setCache: down }], ['keeps nothing', { setCache: async () => true }]]) {
  test(`ElizaOS pays nothing while its cache ${fault}`, async (t) => {
    const { toolkit, sandbox } = watched(t, HederaElizaOSToolkit);
    const [cache, id] = [cacheOf(), randomUUID()];
    const [{ errorCode }] = await eliza(toolkit, rewording(5), { ...cache, ...broken })(id);
    assert.deepEqual([errorCode, await paid(sandbox)], ['STORE_UNAVAILABLE', 0]);
    await eliza(toolkit, rewording(5), cache)(id);
    assert.equal(await paid(sandbox), 5);
  });
}

test('ElizaOS replays a message with a database adapter that has no cache', async (t) => {
  const { toolkit, assertReplayed } = watched(t, HederaElizaOSToolkit);
  const [handle, id] = [eliza(toolkit, rewording(5), {}), randomUUID()];
  await handle(id);
  await handle(id);
  await assertReplayed();
});

test('an MCP client sends a call that it has named again', async (t) => {
  const { toolkit, sandbox, assertReplayed } = watched(t, HederaMCPToolkit);
  const [[near, far], client] = [InMemoryTransport.createLinkedPair(), new Client({ name: 'test', version: '1' })];
  await Promise.all([toolkit.connect(far), client.connect(near)]);
  const call = (_meta) => client.callTool({ name: TOOL, arguments: pay(5), _meta });
  await assert.rejects(call({ 'hak/callId': 7 }), { code: -32602 });
  for (let round = 0; round < 2; round += 1) await call({ 'hak/callId': 'one' });
  await assertReplayed();
  assert.deepEqual([(await call()).structuredContent.raw.errorCode, await paid(sandbox)], ['ALREADY_PAID', 5]);
});

for (const [kind, id] of [["ADK's own call id", undefined], ['a reused call id', REUSED_ID]]) {
  test(`ADK is sent a confirmation again after its session was not saved, with ${kind}`, async (t) => {
    const { toolkit, ids, assertReplayed } = watched(t, HederaADKToolkit);
    const { say, runner } = await adkChat([Object.assign(toolkit.tools[TOOL], { requireConfirmation: true })], [[payment(id)]]);
    const { functionCall } = (await say('Pay 5.')).find((part) => part.functionCall?.name === 'adk_request_confirmation');
    const yes = { functionResponse: { id: functionCall.id, name: functionCall.name, response: { confirmed: true } } };
    const save = runner.sessionService.appendEvent.bind(runner.sessionService);
    const { mock } = t.mock.method(runner.sessionService, 'appendEvent', async (request) => (ids().length === 1 ? Promise.reject(new Error('the database is down')) : save(request)));
    await assert.rejects(say(yes), /is down/);
    mock.restore();
    await say(yes);
    await assertReplayed();
  });
}

test('an ADK call id that the provider reuses is never taken for a replay', async (t) => {
  const { toolkit, ids } = watched(t, HederaADKToolkit);
  for (let session = 0; session < 2; session += 1) await (await adkChat(toolkit.getTools(), [[payment(REUSED_ID)], [payment(REUSED_ID)]])).say('Pay 5.');
  assert.equal(new Set(ids().filter(Boolean)).size, 4);
});
