import assert from 'node:assert/strict';
import { test } from 'node:test';

import { checkPlugin as check, testKit } from 'hak-agent-kit/testing';

import { __camel__, __camel__ToolNames } from './index.js';

const { SEND_TIP_TOOL, GET_BALANCE_TOOL } = __camel__ToolNames;

test('it follows the conventions', () => {
  assert.deepEqual(check(__camel__), []);
});

test('a tip arrives', async (t) => {
  const kit = testKit({ plugins: [__camel__] });
  t.after(() => kit.shutdown());
  const tip = await kit.call(SEND_TIP_TOOL, { accountId: '0.0.1003', amount: 2.5 });
  assert.equal(tip.raw.status, 'SUCCESS', tip.humanMessage);
  assert.equal((await kit.call(GET_BALANCE_TOOL, { accountId: '0.0.1003' })).raw.hbar, '100000002.5');
});
