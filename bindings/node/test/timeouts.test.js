// A framework gives up on a call, and the payment is asked for again. The ledger must show it once.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { AgentRuntime } from '@elizaos/core';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { generateText } from 'ai';
import { AbstractHook, Sandbox } from 'hak-agent-kit';
import { HederaADKToolkit } from 'hak-agent-kit/adk';
import { HederaAIToolkit } from 'hak-agent-kit/ai-sdk';
import { HederaElizaOSToolkit } from 'hak-agent-kit/elizaos';
import { HederaLangchainToolkit } from 'hak-agent-kit/langchain';
import { HederaMCPToolkit } from 'hak-agent-kit/mcp';
import { coreAccountPlugin } from 'hak-agent-kit/plugins';
import { FakeToolCallingModel, createAgent } from 'langchain';

import { adkChat, aiModel } from './models.js';
import { paid, pay, rule } from './support.js';

const TOOL = 'transfer_hbar_tool';
/** The model is asked anew each time, so no call id ties the two attempts together. */
const turn = () => [{ name: TOOL, args: pay(5), id: randomUUID() }];

/** Each gives a function that has the framework make the payment, until a signal says that time is up. */
const FRAMEWORKS = {
  LangChain: [HederaLangchainToolkit, (toolkit) => (signal) => createAgent({ model: new FakeToolCallingModel({ toolCalls: [turn(), []] }), tools: toolkit.getTools() }).invoke({ messages: 'Pay.' }, { signal })],
  'the AI SDK': [HederaAIToolkit, (toolkit) => (abortSignal) => generateText({ model: aiModel(turn()), tools: toolkit.getTools(), prompt: 'Pay.', abortSignal })],
  ADK: [HederaADKToolkit, (toolkit) => async (signal) => (await adkChat(toolkit.getTools(), [turn()])).say('Pay.', signal)],
  ElizaOS: [HederaElizaOSToolkit, eliza],
  MCP: [HederaMCPToolkit, mcp],
};

function eliza(toolkit) {
  const runtime = new AgentRuntime({ character: { name: 'Clerk', bio: [] }, adapter: { log: async () => {}, createMemory: async () => {} } });
  toolkit.getTools().forEach((action) => runtime.registerAction(action));
  runtime.registerModel('TEXT_LARGE', async () => JSON.stringify(pay(5)), 'scripted');
  return (signal) => {
    const message = { id: randomUUID(), entityId: randomUUID(), roomId: runtime.agentId, content: { text: 'Pay.' } };
    // As its message service does.
    signal?.addEventListener('abort', () => runtime.emitEvent('RUN_TIMEOUT', { runtime, messageId: message.id, roomId: message.roomId }));
    return runtime.processActions(message, [{ ...message, content: { actions: ['TRANSFER_HBAR_TOOL'] } }], undefined, async () => []);
  };
}

async function mcp(toolkit) {
  const [[near, far], client] = [InMemoryTransport.createLinkedPair(), new Client({ name: 'test', version: '1' })];
  await Promise.all([toolkit.connect(far), client.connect(near)]);
  return (signal) => client.callTool({ name: TOOL, arguments: pay(5) }, undefined, { signal });
}

const MOMENTS = [['before it is signed', 'postCoreActionHook', 0], ['once it is on the ledger', 'postToolExecutionHook', 5]];

for (const [name, [Toolkit, drive]] of Object.entries(FRAMEWORKS)) {
  for (const [moment, stage, paidByThen] of MOMENTS) {
    test(`${name} times out on a payment ${moment}, and tries again`, async (t) => {
      const [sandbox, timeout] = [new Sandbox(), new AbortController()];
      let release;
      const stall = () => (timeout.signal.aborted ? undefined : new Promise((resolve) => ((release = resolve), timeout.abort(new DOMException('Too slow.', 'TimeoutError')))));
      const toolkit = new Toolkit({ client: sandbox.client(), configuration: { plugins: [coreAccountPlugin], context: { hooks: [rule(AbstractHook, { [stage]: stall })] } } });
      const { mock } = t.mock.method(toolkit.getHederaAgentKitAPI(), 'run');
      const attempt = await drive(toolkit);

      await attempt(timeout.signal).catch(() => {});
      await assert.rejects(mock.calls[0].result, (thrown) => /Too slow|timed out/.test(thrown), 'the kit hears of the timeout');
      release();
      assert.equal(await paid(sandbox), paidByThen);

      await attempt();
      assert.deepEqual([JSON.parse(await mock.calls[1].result).raw.status, await paid(sandbox)], ['SUCCESS', 5]);
    });
  }
}
