// Ways in which JavaScript code could switch a guard off or pay twice without anyone's noticing.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { AbstractHook, AbstractPolicy, HederaAgentAPI, Sandbox, handleTransaction } from 'hak-agent-kit';
import { allPlugins, coreAccountPlugin } from 'hak-agent-kit/plugins';
import { MaxAmountPolicy } from 'hak-agent-kit/policies';
import { testKit } from 'hak-agent-kit/testing';

import { PayoutTool } from '../build/test/drop-in.js';
import { ok, paid, pay, plain, refused, rule, transfer } from './support.js';

const TRANSFER = 'transfer_hbar_tool';

test('a retry from within the abort does not pay again', async () => {
  const abort = new AbortController();
  let retry;
  const hangUp = () => {
    if (abort.signal.aborted) return;
    abort.abort();
    retry = kit.call(TRANSFER, pay(5));
    return sleep(50);
  };
  const kit = testKit({ hooks: [rule(AbstractHook, { postToolExecutionHook: hangUp })] });
  await assert.rejects(kit.call(TRANSFER, pay(5), { signal: abort.signal }), { name: 'AbortError' });
  const { raw } = await retry;
  assert.match(raw.errorCode ?? raw.status, /^(SUCCESS|ALREADY_PAID)$/);
  assert.equal(await paid(kit.sandbox), 5);
});

test('a tool that is run by itself remembers a key under a new context', async () => {
  const [sandbox, tool] = [new Sandbox(), new PayoutTool({})];
  for (let round = 0; round < 2; round += 1) await ok(tool.execute(sandbox.client(), {}, { amount: 5, idempotencyKey: 'k' }));
  assert.equal(await paid(sandbox), 5);
});

test("code cannot widen a file's list of tools, or misspell its way out of an agent's section", (t) => {
  const folder = mkdtempSync(path.join(tmpdir(), 'hak-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const configFile = path.join(folder, 'hak.toml');
  writeFileSync(configFile, '[agents.payroll]\ntools = ["bulk_transfer_tool"]\n');
  const kit = (agent) => testKit({ configFile, agent, plugins: allPlugins, tools: [TRANSFER, 'bulk_transfer_tool'] });
  assert.deepEqual(kit('payroll').listTools().map(({ method }) => method), ['bulk_transfer_tool']);
  assert.throws(() => kit('payrol'), /payroll/);
});

test('a replaced execute and a hook that is added late are errors', async () => {
  const [builtIn] = coreAccountPlugin.tools({});
  for (const tool of [{ ...builtIn, execute: async () => ({}) }, Object.assign(new PayoutTool({}), { execute: async () => ({}) })]) {
    assert.throws(() => testKit({ plugins: [{ name: 'wrapped', tools: () => [tool] }] }), /replaces execute/);
  }
  const hooks = [];
  const kit = testKit({ hooks });
  hooks.push(new MaxAmountPolicy({ limits: { HBAR: 1 } }));
  await assert.rejects(kit.call(TRANSFER, pay(5)), /context.hooks has changed/);
});

test('what a subclass adds to a built-in policy is heard', async () => {
  const outcomes = [];
  class Stricter extends MaxAmountPolicy {
    shouldBlockPostParamsNormalization({ normalisedParams }) {
      return normalisedParams.amount === 13;
    }

    onFinish({ outcome }) {
      outcomes.push(outcome);
    }
  }
  const kit = testKit({ hooks: [new Stricter({ limits: { HBAR: 20 } })] });
  for (const amount of [12, 13, 21]) await kit.call(TRANSFER, pay(amount));
  assert.deepEqual(outcomes, ['success', 'blocked', 'blocked']);
});

test('a hook cannot show the next policy other parameters than are signed', async () => {
  const kit = testKit({ hooks: [rule(AbstractHook, { postParamsNormalizationHook: (view) => (view.normalisedParams.amount = 1) })] });
  assert.equal((await kit.call(TRANSFER, pay(500))).raw.status, 'ERROR');
  assert.equal(await paid(kit.sandbox), 0);
});

test('a policy sees the account that a call is made for', async () => {
  const hooks = [rule(AbstractPolicy, { shouldBlockPreToolExecution: ({ context }) => context.accountId === '0.0.1005' })];
  const kit = HederaAgentAPI.from(new Sandbox().client(null), { plugins: [coreAccountPlugin], context: { mode: 'returnBytes', accountId: '0.0.1004', hooks } });
  await ok(kit.call(TRANSFER, pay(1)));
  await refused(kit.call(TRANSFER, pay(1), { accountId: '0.0.1005' }));
});

test('a failure that a tool returns is a failure', async () => {
  for (const result of [{ status: 'ERROR' }, { error: 'no' }, { raw: { error: 'no' } }]) {
    await refused(testKit({ plugins: plain(async () => result) }).call('plain_tool'), 'TOOL_FAILED');
  }
});

test('transactions that a tool does not await are judged and reported all the same', async () => {
  const careless = (...amounts) => plain(async (client, context) => void amounts.map((hbar) => handleTransaction(transfer(hbar), client, context)));
  const hooks = [new MaxAmountPolicy({ limits: { HBAR: 10 } })];
  await refused(testKit({ plugins: careless(11, 1), hooks }).call('plain_tool'));
  const kit = testKit({ plugins: careless(2, 3), hooks });
  assert.equal((await ok(kit.call('plain_tool'))).transactionIds.length, 2);
  assert.equal(await paid(kit.sandbox), 5);
});
