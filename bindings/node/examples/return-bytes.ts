// The agent holds no key: it prepares the transaction, and the user's wallet signs it.
import assert from 'node:assert/strict';

import { Status, Transaction } from '@hiero-ledger/sdk';
import { AgentMode, HederaAgentAPI, Sandbox } from 'hak-agent-kit';
import { coreAccountPlugin } from 'hak-agent-kit/plugins';

const sandbox = new Sandbox();
const kit = HederaAgentAPI.from(sandbox.client(null), {
  plugins: [coreAccountPlugin],
  context: { mode: AgentMode.RETURN_BYTES, accountId: '0.0.1004' },
});
const { raw } = await kit.call('transfer_hbar_tool', { transfers: [{ accountId: '0.0.1003', amount: '2.5' }] });

const wallet = sandbox.client('0.0.1004');
const response = await Transaction.fromBytes(raw.bytes).execute(wallet);
assert.equal((await response.getReceipt(wallet)).status, Status.Success);
sandbox.close();
