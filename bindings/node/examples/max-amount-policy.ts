// A policy that judges what a transaction gives away, so that no tool can get round it.
import assert from 'node:assert/strict';

import { AbstractPolicy, type PostCoreActionParams } from 'hak-agent-kit';
import { testKit } from 'hak-agent-kit/testing';

class MaxHbarPolicy extends AbstractPolicy {
  name = 'max HBAR';
  description = 'Limits the HBAR that one call gives away';
  relevantTools = ['*'];

  constructor(private readonly hbar: bigint) {
    super();
  }

  protected shouldBlockPostCoreAction({ effects }: PostCoreActionParams): boolean {
    if (BigInt(effects.outflows.HBAR?.baseUnits ?? 0) > this.hbar * 100_000_000n) throw new Error(`Give away at most ${this.hbar} HBAR at a time.`);
    return effects.unbounded;
  }
}

const kit = testKit({ hooks: [new MaxHbarPolicy(100n)] });
assert.equal((await kit.call('transfer_hbar_tool', { transfers: [{ accountId: '0.0.1003', amount: 100 }] })).raw.status, 'SUCCESS');
const disguised = await kit.call('approve_hbar_allowance_tool', { spenderAccountId: '0.0.1003', amount: 1_000_000 });
assert.equal(disguised.humanMessage, 'Give away at most 100 HBAR at a time.');
