// A hook that logs every outcome, refusals included.
import assert from 'node:assert/strict';

import { AbstractHook, type FinishedParams } from 'hak-agent-kit';
import { MaxAmountPolicy } from 'hak-agent-kit/policies';
import { testKit } from 'hak-agent-kit/testing';

const log: string[] = [];

class LoggingHook extends AbstractHook {
  name = 'log';
  description = 'Logs each call';
  relevantTools = ['*'];

  onFinish({ outcome }: FinishedParams, method: string): void {
    log.push(`${method}: ${outcome}`);
  }
}

const kit = testKit({ hooks: [new LoggingHook(), new MaxAmountPolicy({ limits: { HBAR: 10 } })] });
for (const amount of [5, 50]) await kit.call('transfer_hbar_tool', { transfers: [{ accountId: '0.0.1003', amount }] });
assert.deepEqual(log, ['transfer_hbar_tool: success', 'transfer_hbar_tool: blocked']);
