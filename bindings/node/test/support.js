import assert from 'node:assert/strict';

import { Hbar, TransferTransaction } from '@hiero-ledger/sdk';
import { z } from 'zod';

export const rule = (Base, methods) => Object.assign(new Base(), { name: 'rule', relevantTools: ['*'] }, methods);
export const transfer = (hbar, to = '0.0.1003') => new TransferTransaction().addHbarTransfer('0.0.1002', new Hbar(-hbar)).addHbarTransfer(to, new Hbar(hbar));
export const plain = (execute, parameters = z.object({})) => [{ name: 'plain', tools: () => [{ method: 'plain_tool', name: 'Plain', description: 'Plain.', parameters, execute }] }];
export const pay = (amount, accountId = '0.0.1003') => ({ transfers: [{ accountId, amount }] });

/** Whole HBAR that 0.0.1003 has received. */
export async function paid(sandbox) {
  const { balance } = await (await fetch(`${sandbox.mirrorUrl}/api/v1/accounts/0.0.1003`)).json();
  return Math.round(balance.balance / 1e8) - 1e8;
}

export async function ok(result) {
  const { raw, humanMessage } = await result;
  assert.equal(raw.status, 'SUCCESS', humanMessage);
  return raw;
}

export async function refused(result, code = 'POLICY_BLOCKED') {
  const { raw, humanMessage } = await result;
  assert.equal(raw.errorCode, code, humanMessage);
  return humanMessage;
}
