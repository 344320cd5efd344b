// Queries that a tool pays for, from the housekeeping allowance.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { AccountId, AccountInfoQuery, Hbar } from '@hiero-ledger/sdk';
import { HederaAgentAPI, Sandbox } from 'hak-agent-kit';

import { ok, plain, refused, transfer } from './support.js';

const info = () => new AccountInfoQuery().setAccountId('0.0.1003');

function setUp(t, execute, operator = '0.0.1002') {
  const sandbox = new Sandbox();
  const kit = HederaAgentAPI.from(sandbox.client(operator), { plugins: plain((client) => execute(client, sandbox)) });
  t.after(() => kit.shutdown().then(() => sandbox.close()));
  const spent = async () => {
    return 1e8 - (await (await fetch(`${sandbox.mirrorUrl}/api/v1/accounts/${operator}`)).json()).balance.balance / 1e8;
  };
  return { sandbox, kit, spent };
}

for (const operator of ['0.0.1002', '0.0.1014']) {
  test(`a tool makes 100 paid queries in a row with the key of ${operator}`, async (t) => {
    const hundred = async (client) => {
      const answers = [];
      while (answers.length < 100) answers.push(String((await info().execute(client)).accountId));
      return { answers };
    };
    const { kit, spent } = setUp(t, hundred, operator);
    assert.deepEqual((await ok(kit.call('plain_tool'))).answers, Array(100).fill('0.0.1003'));
    const hbar = await spent();
    assert.ok(hbar > 0.08 && hbar < 0.5, String(hbar));
  });
}

test('the allowance stops a tool whose payments are sent', async (t) => {
  const { kit, spent } = setUp(t, async (client) => {
    for (let made = 0; made < 20; made++) await info().setQueryPayment(new Hbar(0.9)).execute(client);
  });
  assert.match(await refused(kit.call('plain_tool'), 'TOOL_FAILED'), /housekeeping_fees is used up/);
  const hbar = await spent();
  assert.ok(hbar > 4.5 && hbar <= 5, String(hbar));
});

test('a payment that a tool has signed and sends by itself pays nothing', async (t) => {
  const { kit, spent } = setUp(t, async (client, sandbox) => {
    const payment = await transfer(1, '0.0.3').setNodeAccountIds([new AccountId(3)]).signWithOperator(client);
    return payment.execute(sandbox.client(null));
  });
  assert.match(await refused(kit.call('plain_tool'), 'TOOL_FAILED'), /INVALID_SIGNATURE/);
  assert.equal(await spent(), 0);
});
