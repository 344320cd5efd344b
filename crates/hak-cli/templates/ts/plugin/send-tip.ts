// A transaction tool. It only builds the transaction; the kit checks it against the policies, signs it and sends it.
import { type Client, Hbar, TransferTransaction } from '@hiero-ledger/sdk';
import { BaseTransactionTool, type Context, type ParsedOutput, type Tool, handleTransaction } from 'hak-agent-kit';
import { z } from 'zod';

export const SEND_TIP_TOOL = 'send_tip_tool';

const parameters = z.object({
  accountId: z.string().describe('Who gets the tip'),
  amount: z.number().positive().max(10).default(1).describe('HBAR, at most 10. Default: 1'),
});
type Params = z.infer<typeof parameters>;
type Tip = Params & { from: string };

export class SendTipTool extends BaseTransactionTool<Params, Tip> {
  method = SEND_TIP_TOOL;
  name = 'Send tip';
  description = 'Sends a small tip in HBAR.';
  parameters = parameters;

  async normalizeParams(params: Params, context: Context, client: Client): Promise<Tip> {
    return { ...params, from: context.accountId ?? String(client.operatorAccountId) };
  }

  async coreAction({ from, accountId, amount }: Tip): Promise<TransferTransaction> {
    const hbar = new Hbar(amount);
    return new TransferTransaction().addHbarTransfer(from, hbar.negated()).addHbarTransfer(accountId, hbar);
  }

  async secondaryAction(transaction: TransferTransaction, client: Client, context: Context): Promise<ParsedOutput> {
    return handleTransaction(transaction, client, context, ({ transactionId }) => `Tipped. Transaction ID: ${transactionId}`);
  }
}

export default (_context: Context): Tool => new SendTipTool();
