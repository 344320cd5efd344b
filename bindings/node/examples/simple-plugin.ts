// A plugin with one transaction tool and one query tool.
import assert from 'node:assert/strict';

import { type Client, Hbar, TransferTransaction } from '@hiero-ledger/sdk';
import { BaseQueryTool, BaseTool, type Context, type Plugin, handleTransaction } from 'hak-agent-kit';
import { checkPlugin, testKit } from 'hak-agent-kit/testing';
import { z } from 'zod';

const tipParameters = z.object({
  accountId: z.string().describe('Who gets the tip'),
  amount: z.number().positive().max(10).default(1).describe('HBAR, at most 10. Default: 1'),
});
type Tip = z.infer<typeof tipParameters>;

class SendTipTool extends BaseTool<Tip, Tip & { from: string }> {
  method = 'send_tip_tool';
  name = 'Send tip';
  description = 'Sends a small tip in HBAR.';
  parameters = tipParameters;

  async normalizeParams(params: Tip, context: Context, client: Client) {
    return { ...params, from: context.accountId ?? String(client.operatorAccountId) };
  }

  async coreAction({ from, accountId, amount }: Tip & { from: string }) {
    return new TransferTransaction().addHbarTransfer(from, new Hbar(-amount)).addHbarTransfer(accountId, new Hbar(amount));
  }

  async secondaryAction(transaction: TransferTransaction, client: Client, context: Context) {
    return handleTransaction(transaction, client, context, ({ transactionId }) => `Tipped. Transaction ID: ${transactionId}`);
  }
}

class GetNetworkTool extends BaseQueryTool {
  method = 'get_network_tool';
  name = 'Get network';
  description = 'Says which network the agent is on.';
  parameters = z.object({});

  async normalizeParams() {}

  async coreAction(_params: void, _context: Context, client: Client) {
    return { raw: { network: String(client.ledgerId) }, humanMessage: `This is ${client.ledgerId}.` };
  }
}

const tipsPlugin: Plugin = { name: 'tips-plugin', version: '1.0.0', tools: () => [new SendTipTool(), new GetNetworkTool()] };

assert.deepEqual(checkPlugin(tipsPlugin), []);
const kit = testKit({ plugins: [tipsPlugin] });
assert.match((await kit.call('send_tip_tool', { accountId: '0.0.1003' })).humanMessage, /^Tipped/);
assert.equal((await kit.call('send_tip_tool', { accountId: '0.0.1003', amount: 11 })).raw.errorCode, 'INVALID_PARAMS');
assert.equal((await kit.call('get_network_tool')).raw.network, 'local-node');
