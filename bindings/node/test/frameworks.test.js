// One conversation in each framework, with a scripted model: a payment passes, one is refused,
// and the model is told why.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { AgentRuntime } from '@elizaos/core';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { generateText, stepCountIs, wrapLanguageModel } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { Sandbox } from 'hak-agent-kit';
import { HederaAIToolkit } from 'hak-agent-kit/ai-sdk';
import { HederaElizaOSToolkit } from 'hak-agent-kit/elizaos';
import { HederaLangchainToolkit, ResponseParserService } from 'hak-agent-kit/langchain';
import { HederaMCPToolkit } from 'hak-agent-kit/mcp';
import { coreAccountPlugin } from 'hak-agent-kit/plugins';
import { MaxAmountPolicy } from 'hak-agent-kit/policies';
import { FakeToolCallingModel, createAgent } from 'langchain';

import { paid, pay } from './support.js';

const TOOL = 'transfer_hbar_tool';
const PAYMENTS = [pay('5'), pay(500)];
const WHY = /max_amount.*100/;

function settings(sandbox, context = {}, more = {}) {
  return { client: sandbox.client(), configuration: { plugins: [coreAccountPlugin], context: { hooks: [new MaxAmountPolicy({ limits: { HBAR: 100 } })], ...context }, ...more } };
}

function converse(tools, payments) {
  const model = new FakeToolCallingModel({ toolCalls: [...payments.map((args, index) => [{ name: TOOL, args, id: `call ${index}` }]), []] });
  return createAgent({ model, tools }).invoke({ messages: [{ role: 'user', content: 'Pay 5, then 500.' }] });
}

test('LangChain', async () => {
  const sandbox = new Sandbox();
  const tools = new HederaLangchainToolkit(settings(sandbox)).getTools();
  const response = await converse(tools, PAYMENTS);
  assert.match(response.messages.at(-1).content, WHY, 'this model repeats what it was told');
  const parser = new ResponseParserService(tools);
  assert.deepEqual(parser.parseNewToolMessages(response).map(({ parsedData }) => parsedData.raw.status), ['SUCCESS', 'ERROR']);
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
  const turns = [...PAYMENTS.map((input, index) => ({ type: 'tool-call', toolCallId: `call ${index}`, toolName: TOOL, input: JSON.stringify(input) })), { type: 'text', text: 'Done.' }];
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const model = new MockLanguageModelV3({ doGenerate: async () => ({ content: [turns.shift()], finishReason: { unified: turns.length ? 'tool-calls' : 'stop' }, usage, warnings: [] }) });
  await generateText({ model: wrapLanguageModel({ model, middleware: toolkit.middleware() }), tools: toolkit.getTools(), prompt: 'Pay.', stopWhen: stepCountIs(5) });
  assert.match(JSON.stringify(model.doGenerateCalls.at(-1).prompt.at(-1)), WHY);
  assert.equal(await paid(sandbox), 5);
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
  for (const text of ['Pay 5.', 'Pay 500.']) {
    const message = { id: randomUUID(), entityId: randomUUID(), roomId: runtime.agentId, content: { text } };
    await runtime.processActions(message, [{ ...message, content: { actions: ['TRANSFER_HBAR_TOOL'] } }], undefined, async (content) => (said.push(content.text), []));
  }
  assert.match(said[1], WHY);
  assert.match(JSON.stringify(memories.at(-1).content), WHY, "the refusal is in the agent's memory");
  assert.equal(await paid(sandbox), 5);
});

test('MCP', async () => {
  const sandbox = new Sandbox();
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: 'test', version: '1' });
  await Promise.all([new HederaMCPToolkit(settings(sandbox)).connect(far), client.connect(near)]);
  assert.match(client.getInstructions(), /round a policy's refusal/);
  assert.ok((await client.listTools()).tools.some(({ name }) => name === TOOL));
  assert.equal((await client.callTool({ name: TOOL, arguments: PAYMENTS[0] })).isError, false);
  const { isError, content } = await client.callTool({ name: TOOL, arguments: PAYMENTS[1] });
  assert.deepEqual([isError, WHY.test(content[0].text), await paid(sandbox)], [true, true, 5]);
  await assert.rejects(client.callTool({ name: 'nothing_tool' }), { code: -32602 });
});
