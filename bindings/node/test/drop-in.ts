// Tools and policies in each of the shapes that guides for the official kit teach. They compile
// under --strict, and drop-in.test.js runs them.
/* eslint-disable @typescript-eslint/no-explicit-any */
import { type Client, Hbar, Status, TransferTransaction } from '@hiero-ledger/sdk';
import {
  AbstractPolicy,
  AgentMode,
  BaseTool,
  Context,
  Plugin,
  PostParamsNormalizationParams,
  PreToolExecutionParams,
  RawTransactionResponse,
  handleTransaction,
  transactionToolOutputParser,
  untypedQueryOutputParser,
} from 'hak-agent-kit';
import { HederaLangchainToolkit } from 'hak-agent-kit/langchain';
import { allCorePlugins } from 'hak-agent-kit/plugins';
import { MaxRecipientsPolicy, RejectToolPolicy } from 'hak-agent-kit/policies';
import { z } from 'zod';

const payoutParameters = (_context: Context = {}) => z.object({ amount: z.number().max(1000).describe('HBAR'), payee: z.string().optional().describe('Who') });
type Payout = z.infer<ReturnType<typeof payoutParameters>>;

const wording = (response: RawTransactionResponse) => (response.scheduleId ? `Later: ${response.scheduleId.toString()}` : `Paid: ${response.transactionId}`);

export class PayoutTool extends BaseTool<Payout, Payout> {
  method = 'payout_tool';
  name = 'Payout';
  description: string;
  parameters: ReturnType<typeof payoutParameters>;
  outputParser = transactionToolOutputParser;

  constructor(context: Context) {
    super();
    this.description = 'Pays a supplier.';
    this.parameters = payoutParameters(context);
  }

  async normalizeParams(params: Payout) {
    return { payee: '0.0.1003', ...params };
  }

  async coreAction({ amount, payee }: Payout, _context: Context, _client: Client) {
    return new TransferTransaction().addHbarTransfer('0.0.1002', new Hbar(-amount)).addHbarTransfer(payee!, new Hbar(amount)) as any;
  }

  async secondaryAction(transaction: any, client: Client, context: Context) {
    return handleTransaction(transaction, client, context, wording);
  }

  async handleError(error: unknown) {
    const message = `No payout: ${error instanceof Error ? error.message : ''}`;
    return { raw: { status: Status.InvalidTransaction, error: message }, humanMessage: message };
  }
}

class EchoTool extends BaseTool<Payout, Payout> {
  method = 'echo_tool';
  name = 'Echo';
  description = 'Repeats its parameters.';
  parameters = payoutParameters();
  outputParser = untypedQueryOutputParser;

  async normalizeParams(params: Payout) {
    return params;
  }

  async coreAction(params: Payout, _context: Context, _client: Client) {
    return params;
  }

  async shouldSecondaryAction() {
    return false;
  }

  async secondaryAction(result: any) {
    return result;
  }
}

const makePayout = (context: Context): BaseTool => new PayoutTool(context);

export const payoutPlugin: Plugin = { name: 'payout-plugin', version: '1.0.0', description: 'Payouts', tools: (context: Context) => [makePayout(context), new EchoTool()] };

abstract class SelfFiltering extends AbstractPolicy {
  name = 'Sample';
  description = 'A sample policy';
  relevantTools = ['transfer_hbar', 'transfer_fungible_token', 'mint_fungible_token', 'transfer_erc20', 'delete_account'];
}

export class Threshold extends SelfFiltering {
  protected shouldBlockPostParamsNormalization(params: PostParamsNormalizationParams, method: string): boolean {
    if (!this.relevantTools.includes(method)) return false;
    return ((params.normalisedParams as { amount?: number }).amount ?? 0) > 100;
  }
}

export class OwnWords extends SelfFiltering {
  protected shouldBlockPostParamsNormalization(params: PostParamsNormalizationParams, method: string): boolean {
    if (this.relevantTools.includes(method) && params.normalisedParams.amount > 100) throw new Error(`${params.normalisedParams.amount} is too much for ${method}`);
    return false;
  }
}

export class BlockList extends SelfFiltering {
  protected shouldBlockPreToolExecution(params: PreToolExecutionParams, method: string): boolean {
    return this.relevantTools.includes(method) && (params.rawParams as { accountId?: string }).accountId === '0.0.1003';
  }
}

export class OfficeHours extends SelfFiltering {
  protected shouldBlockPreToolExecution(_params: PreToolExecutionParams, method: string): boolean {
    return this.relevantTools.includes(method) && (new Date().getUTCHours() < 9 || new Date().getUTCHours() > 17);
  }
}

export class TwoCalls extends SelfFiltering {
  relevantTools = ['*'];

  protected shouldBlockPreToolExecution(params: PreToolExecutionParams, method: string): boolean {
    if (!this.relevantTools.includes(method)) return false;
    const counts = ((params.context as any).counts ??= {} as Record<string, number>);
    return (counts[method] = (counts[method] ?? 0) + 1) > 2;
  }
}

export const guardedToolkit = (client: Client) =>
  new HederaLangchainToolkit({
    client,
    configuration: {
      plugins: [...allCorePlugins, payoutPlugin],
      context: { mode: AgentMode.AUTONOMOUS, hooks: [new RejectToolPolicy(['delete_account', 'freeze_token']), new MaxRecipientsPolicy(1), new Threshold()] },
    },
  });
