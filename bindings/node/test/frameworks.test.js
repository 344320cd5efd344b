// One conversation in each framework, with a scripted model: two payments in a row are refused,
// the model is told why, and a third passes.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { AgentRuntime } from '@elizaos/core';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { generateText, stepCountIs, wrapLanguageModel } from 'ai';
import { Sandbox } from 'hak-agent-kit';
import { HederaADKToolkit } from 'hak-agent-kit/adk';
import { HederaAIToolkit } from 'hak-agent-kit/ai-sdk';
import { HederaElizaOSToolkit } from 'hak-agent-kit/elizaos';
import { HederaLangchainToolkit, ResponseParserService } from 'hak-agent-kit/langchain';
import { HederaMCPToolkit } from 'hak-agent-kit/mcp';
import { allCorePlugins, coreAccountPlugin } from 'hak-agent-kit/plugins';
import { MaxAmountPolicy } from 'hak-agent-kit/policies';
import { FakeToolCallingModel, createAgent } from 'langchain';
import { z } from 'zod';

import { adkChat, aiModel } from './models.js';
import { paid, pay } from './support.js';

const TOOL = 'transfer_hbar_tool';
const PAYMENTS = [pay(500), pay(600), pay('5')];
const TURNS = PAYMENTS.map((args) => [{ name: TOOL, args, id: randomUUID() }]);
const WHY = /max_amount.*100/;

function settings(sandbox, context = {}, more = {}) {
  return { client: sandbox.client(), configuration: { plugins: [coreAccountPlugin], context: { hooks: [new MaxAmountPolicy({ limits: { HBAR: 100 } })], ...context }, ...more } };
}

function converse(tools, payments) {
  const model = new FakeToolCallingModel({ toolCalls: [...payments.map((args, index) => [{ name: TOOL, args, id: `call ${index}` }]), []] });
  return createAgent({ model, tools }).invoke({ messages: [{ role: 'user', content: 'Pay.' }] });
}

test('LangChain', async () => {
  const sandbox = new Sandbox();
  const tools = new HederaLangchainToolkit(settings(sandbox)).getTools();
  const response = await converse(tools, PAYMENTS);
  assert.match(response.messages.at(-1).content, WHY, 'this model repeats what it was told');
  const parser = new ResponseParserService(tools);
  assert.deepEqual(parser.parseNewToolMessages(response).map(({ parsedData }) => parsedData.raw.status), ['ERROR', 'ERROR', 'SUCCESS']);
  assert.deepEqual(response.messages.filter(({ type }) => type === 'tool').map(({ status }) => status), ['error', 'error', 'success']);
  assert.deepEqual([parser.parseNewToolMessages(response), await paid(sandbox)], [[], 5]);
});

test('LangChain in return-bytes mode, with strict schemas', async () => {
  const tools = new HederaLangchainToolkit(settings(new Sandbox(), { mode: 'returnBytes' }, { strict: true })).getTools();
  assert.deepEqual(tools[0].schema.required, Object.keys(tools[0].schema.properties));
  const [{ parsedData }] = new ResponseParserService(tools).parseNewToolMessages(await converse(tools, [{ ...pay(5), transactionMemo: null }]));
  assert.equal(parsedData.raw.bytes.constructor, Uint8Array);
});

test('the AI SDK', async () => {
  const sandbox = new Sandbox();
  const toolkit = new HederaAIToolkit(settings(sandbox));
  const model = aiModel(...TURNS);
  await generateText({ model: wrapLanguageModel({ model, middleware: toolkit.middleware() }), tools: toolkit.getTools(), prompt: 'Pay.', stopWhen: stepCountIs(5) });
  assert.match(JSON.stringify(model.doGenerateCalls[2].prompt.at(-1)), WHY);
  assert.equal(await paid(sandbox), 5);
});

test('the AI SDK tells the provider when its schemas are strict', async () => {
  for (const strict of [true, undefined]) {
    const model = aiModel();
    await generateText({ model, tools: new HederaAIToolkit(settings(new Sandbox(), {}, { strict })).getTools(), prompt: 'Hello.' });
    assert.deepEqual([...new Set(model.doGenerateCalls[0].tools.map((tool) => tool.strict))], [strict]);
  }
});

test('ADK', async () => {
  const sandbox = new Sandbox();
  const toolkit = new HederaADKToolkit(settings(sandbox, {}, { plugins: allCorePlugins }));
  const { say, requests } = await adkChat(toolkit.getTools(), TURNS);
  assert.equal((await say('Pay.')).at(-1).text, 'Done.');
  assert.match(JSON.stringify(requests[2].contents.at(-1)), WHY);
  assert.deepEqual(requests[0].config.tools[0].functionDeclarations.map(({ name, parameters }) => [name, parameters.properties]),
    toolkit.getHederaAgentKitAPI().definitions('gemini').map(({ name, parameters }) => [name, parameters?.properties ?? {}]));
  assert.deepEqual([toolkit.tools[TOOL].toolType, await paid(sandbox)], ['transaction', 5]);
});

test('ADK in return-bytes mode gives the program bytes, and the model only base64', async () => {
  const { say, requests } = await adkChat(new HederaADKToolkit(settings(new Sandbox(), { mode: 'returnBytes' })).getTools(), TURNS.slice(2));
  const { response } = (await say('Pay.')).find((part) => part.functionResponse).functionResponse;
  assert.deepEqual(response.bytes, new Uint8Array(Buffer.from(response.bytesBase64, 'base64')));
  const told = requests[1].contents.at(-1).parts[0].functionResponse.response;
  assert.deepEqual([told.bytes, told.bytesBase64], [undefined, response.bytesBase64]);
});

test('ElizaOS runs the action that a name or a simile stands for', async () => {
  const runtime = new AgentRuntime({ character: { name: 'Clerk', bio: [] }, adapter: { log: async () => {}, createMemory: async () => {} } });
  const actions = new HederaElizaOSToolkit(settings(new Sandbox(), {}, { plugins: allCorePlugins })).getTools();
  let ran;
  for (const action of actions) runtime.registerAction({ ...action, handler: async () => void (ran = action.name) });
  for (const { name, similes } of actions) {
    for (const said of [name, ...similes]) {
      const message = { id: randomUUID(), entityId: randomUUID(), roomId: runtime.agentId, content: { text: 'Go.' } };
      await runtime.processActions(message, [{ ...message, content: { actions: [said] } }]);
      assert.equal(ran, name, said);
    }
  }
});

test('ElizaOS', async () => {
  const sandbox = new Sandbox();
  const memories = [];
  const adapter = { log: async () => {}, createMemory: async (memory) => memories.push(memory) };
  const runtime = new AgentRuntime({ character: { name: 'Clerk', bio: [] }, adapter });
  new HederaElizaOSToolkit(settings(sandbox)).getTools().forEach((action) => runtime.registerAction(action));
  const answers = PAYMENTS.map((params) => `Here:\n\`\`\`json\n${JSON.stringify(params)}\n\`\`\``);
  runtime.registerModel('TEXT_LARGE', async () => answers.shift(), 'scripted');

  const said = [];
  for (const text of ['Pay 500.', 'Pay 600.', 'Pay 5.']) {
    const message = { id: randomUUID(), entityId: randomUUID(), roomId: runtime.agentId, content: { text } };
    await runtime.processActions(message, [{ ...message, content: { actions: ['TRANSFER_HBAR_TOOL'] } }], undefined, async (content) => (said.push(content.text), []));
  }
  assert.match(said[1], WHY);
  assert.match(JSON.stringify(memories.map(({ content }) => content)), WHY, "the refusal is in the agent's memory");
  assert.equal(await paid(sandbox), 5);
});

test('MCP', async () => {
  const sandbox = new Sandbox();
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: 'test', version: '1' });
  await Promise.all([new HederaMCPToolkit(settings(sandbox)).connect(far), client.connect(near)]);
  assert.match(client.getInstructions(), /do not work round the refusal/);
  assert.ok((await client.listTools()).tools.some(({ name }) => name === TOOL));
  for (const refused of PAYMENTS.slice(0, 2)) {
    const { isError, content } = await client.callTool({ name: TOOL, arguments: refused });
    assert.deepEqual([isError, WHY.test(content[0].text)], [true, true]);
    assert.equal(content[0].text.split('would pass').length, 2, 'the reason is given once');
  }
  assert.deepEqual([(await client.callTool({ name: TOOL, arguments: PAYMENTS[2] })).isError, await paid(sandbox)], [false, 5]);
  await assert.rejects(client.callTool({ name: 'nothing_tool' }), { code: -32602 });
});

test("an MCP toolkit also serves the application's own tools", async () => {
  const sandbox = new Sandbox();
  const [server, client] = [new HederaMCPToolkit(settings(sandbox)), new Client({ name: 'test', version: '1' })];
  const add = (name) => server.registerTool(name, { inputSchema: { word: z.string() } }, ({ word }) => ({ content: [{ type: 'text', text: word }] }));
  add('before');
  assert.throws(() => add(TOOL), /already registered/);
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  const after = add('after');
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  assert.deepEqual(await names(), [...server.getHederaAgentKitAPI().listTools().map(({ method }) => method), 'before', 'after']);
  assert.equal((await client.callTool({ name: 'after', arguments: { word: 'hello' } })).content[0].text, 'hello');
  assert.equal((await client.callTool({ name: 'before', arguments: { word: 7 } })).isError, true);
  after.remove();
  assert.equal((await names()).at(-1), 'before');
  await client.callTool({ name: TOOL, arguments: pay(5) });
  assert.equal(await paid(sandbox), 5);
});
