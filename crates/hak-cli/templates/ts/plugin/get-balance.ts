// A query tool. It returns an answer, and builds no transaction to sign.
import { AccountInfoQuery, type Client } from '@hiero-ledger/sdk';
import { BaseQueryTool, type Context, type ParsedOutput, type Tool } from 'hak-agent-kit';
import { z } from 'zod';

export const GET_BALANCE_TOOL = 'get_balance_tool';

const parameters = z.object({ accountId: z.string().optional().describe("Default: the user's account") });
type Params = z.infer<typeof parameters>;

export class GetBalanceTool extends BaseQueryTool<Params, Required<Params>> {
  method = GET_BALANCE_TOOL;
  name = 'Get balance';
  description = "Reads an account's HBAR from a consensus node, for a small fee.";
  parameters = parameters;

  async normalizeParams({ accountId }: Params, context: Context, client: Client): Promise<Required<Params>> {
    return { accountId: accountId ?? context.accountId ?? String(client.operatorAccountId) };
  }

  async coreAction({ accountId }: Required<Params>, _context: Context, client: Client): Promise<ParsedOutput> {
    const { balance } = await new AccountInfoQuery({ accountId }).execute(client);
    const hbar = balance.toBigNumber().toFixed();
    return { raw: { hbar }, humanMessage: `${accountId} has ${hbar} HBAR.` };
  }
}

export default (_context: Context): Tool => new GetBalanceTool();
