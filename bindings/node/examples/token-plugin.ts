// A tool whose second transaction depends on the first one's receipt. Policies judge each, with
// all that the call has done so far.
import assert from 'node:assert/strict';

import { type Client, TokenCreateTransaction, TransferTransaction } from '@hiero-ledger/sdk';
import { BaseTransactionTool, type Context, type Plugin, handleTransaction } from 'hak-agent-kit';
import { coreAccountQueryPlugin } from 'hak-agent-kit/plugins';
import { testKit } from 'hak-agent-kit/testing';
import { z } from 'zod';

const parameters = z.object({
  name: z.string().describe('The name of the loyalty scheme'),
  firstMember: z.string().describe('The account that gets the first 100 points'),
});
type Scheme = z.infer<typeof parameters>;
type Launch = TokenCreateTransaction & { firstMember: string };

class LaunchPointsTool extends BaseTransactionTool<Scheme, Scheme> {
  method = 'launch_points_tool';
  name = 'Launch points';
  description = 'Creates a token of 10,000 loyalty points and welcomes its first member.';
  parameters = parameters;

  async normalizeParams(params: Scheme) {
    return params;
  }

  async coreAction({ name, firstMember }: Scheme, _context: Context, client: Client): Promise<Launch> {
    const treasuryAccountId = String(client.operatorAccountId);
    return Object.assign(new TokenCreateTransaction({ tokenName: name, tokenSymbol: 'PTS', initialSupply: 10_000, treasuryAccountId }), { firstMember });
  }

  async secondaryAction(launch: Launch, client: Client, context: Context) {
    const { tokenId } = (await handleTransaction(launch, client, context)).raw;
    // There is no receipt in return-bytes mode, where the user signs the creation.
    if (!tokenId) return {};
    const welcome = new TransferTransaction().addTokenTransfer(tokenId, String(client.operatorAccountId), -100).addTokenTransfer(tokenId, launch.firstMember, 100);
    return handleTransaction(welcome, client, context, () => `Launched ${tokenId}.`);
  }
}

const pointsPlugin: Plugin = { name: 'points-plugin', tools: () => [new LaunchPointsTool()] };

const kit = testKit({ plugins: [pointsPlugin, coreAccountQueryPlugin] });
const { raw } = await kit.call('launch_points_tool', { name: 'Coffee', firstMember: '0.0.1003' });
assert.equal(raw.transactionIds.length, 2);
assert.match((await kit.call('get_account_token_balances_query_tool', { accountId: '0.0.1003' })).humanMessage, /100/);
