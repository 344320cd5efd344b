import assert from 'node:assert/strict';
import { test } from 'node:test';

import { testKit } from 'hak-agent-kit/testing';

import { __Pascal__ } from './index.js';

const kit = testKit({ hooks: [new __Pascal__(100n)] });

test('the limit passes and more is blocked', async () => {
  const pay = (amount: string) => kit.call('transfer_hbar_tool', { transfers: [{ accountId: '0.0.1003', amount }] });
  assert.equal((await pay('100')).raw.status, 'SUCCESS');
  assert.equal((await pay('100.00000001')).raw.errorCode, 'POLICY_BLOCKED');
});

test('an allowance is no way round', async () => {
  const { raw } = await kit.call('approve_hbar_allowance_tool', { spenderAccountId: '0.0.1003', amount: 1_000_000 });
  assert.equal(raw.errorCode, 'POLICY_BLOCKED');
});
