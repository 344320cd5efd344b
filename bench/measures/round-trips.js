// Round trips to the node and the mirror for each kind of core tool, with no policy.
import { Link } from '../link.js';
import { table } from '../report.js';

/** Calls in order, each made from the results so far. `me` is the operator. */
const CALLS = (me, you) => [
  ['transfer_hbar_tool', () => ({ transfers: [{ accountId: you, amount: 1 }] }), 'transfer'],
  ['approve_hbar_allowance_tool', () => ({ spenderAccountId: you, amount: 1 })],
  ['delete_hbar_allowance_tool', () => ({ spenderAccountId: you })],
  ['create_account_tool', () => ({}), 'account'],
  ['update_account_tool', (got) => ({ accountId: got.account.accountId, accountMemo: 'memo' })],
  ['delete_account_tool', (got) => ({ accountId: got.account.accountId })],
  ['create_fungible_token_tool', () => ({ tokenName: 'T', tokenSymbol: 'T', initialSupply: 100, decimals: 2, isSupplyKey: true }), 'token'],
  ['mint_fungible_token_tool', (got) => ({ tokenId: got.token.tokenId, amount: 1 })],
  ['transfer_fungible_token_tool', (got) => ({ tokenId: got.token.tokenId, transfers: [{ accountId: you, amount: 1 }] })],
  ['airdrop_fungible_token_tool', (got) => ({ tokenId: got.token.tokenId, recipients: [{ accountId: you, amount: 2 }] })],
  ['approve_token_allowance_tool', (got) => ({ spenderAccountId: you, tokenApprovals: [{ tokenId: got.token.tokenId, amount: 1 }] })],
  ['delete_token_allowance_tool', (got) => ({ spenderAccountId: you, tokenIds: [got.token.tokenId] })],
  ['create_non_fungible_token_tool', () => ({ tokenName: 'N', tokenSymbol: 'N', isSupplyKey: true }), 'nft'],
  ['mint_non_fungible_token_tool', (got) => ({ tokenId: got.nft.tokenId, uris: ['ipfs://a', 'ipfs://b'] })],
  ['approve_nft_allowance_tool', (got) => ({ spenderAccountId: you, tokenId: got.nft.tokenId, serialNumbers: [2] })],
  ['delete_non_fungible_token_allowance_tool', (got) => ({ tokenId: got.nft.tokenId, serialNumbers: [2] })],
  ['transfer_non_fungible_token_tool', (got) => ({ tokenId: got.nft.tokenId, recipients: [{ recipientId: you, serialNumber: 1 }] })],
  ['create_topic_tool', () => ({ adminKey: true }), 'topic'],
  ['submit_topic_message_tool', (got) => ({ topicId: got.topic.topicId, message: 'hello' })],
  ['update_topic_tool', (got) => ({ topicId: got.topic.topicId, topicMemo: 'memo' })],
  ['get_topic_messages_query_tool', (got) => ({ topicId: got.topic.topicId })],
  ['get_topic_info_query_tool', (got) => ({ topicId: got.topic.topicId })],
  ['delete_topic_tool', (got) => ({ topicId: got.topic.topicId })],
  ['create_erc20_tool', () => ({ tokenName: 'E', tokenSymbol: 'E', decimals: 2, initialSupply: 100 })],
  ['create_erc721_tool', () => ({ tokenName: 'C', tokenSymbol: 'C' })],
  ['get_hbar_balance_query_tool', () => ({})],
  ['get_account_query_tool', () => ({ accountId: you })],
  ['get_account_token_balances_query_tool', () => ({ accountId: me })],
  ['get_token_info_query_tool', (got) => ({ tokenId: got.token.tokenId })],
  ['get_pending_airdrop_tool', () => ({ accountId: you })],
  ['get_contract_info_query_tool', () => ({ contractId: '0.0.1012' })],
  ['get_exchange_rate_tool', () => ({})],
  ['get_transaction_record_query_tool', (got) => ({ transactionId: got.transfer.transactionId })],
];

/** The official kit writes an id as its three numbers. */
const idsAsText = (_, value) => (value?.shard && value.num ? `0.0.${value.num.low}` : value);

/** @param {import('../harness.js').Harness} harness */
export async function trips(harness) {
  const sandbox = await harness.sandbox();
  const link = await Link.open(sandbox);
  const rows = new Map();
  try {
    for (const [side, account] of Object.entries({ ours: sandbox.accounts[0], official: sandbox.accounts[1] })) {
      const worker = harness.start(harness.kits(link, account)[side].worker);
      const got = {};
      for (const [tool, params, name] of CALLS(account.accountId, sandbox.accounts[2].accountId)) {
        // Uncounted, so that neither start-up nor the wait for the mirror to show the last write is put down to this call.
        await worker.ask({ tool: 'get_hbar_balance_query_tool', params: {}, milliseconds: 0, inFlight: 1 });
        link.takeCounts();
        const { last } = await worker.ask({ tool, params: params(got), milliseconds: 0, inFlight: 1 }).catch((error) => {
          if (side === 'ours' || name) throw error;
          console.error(`the official ${tool} failed: ${error.message}`);
          return {};
        });
        if (name) got[name] = JSON.parse(last, idsAsText).raw;
        const { node, mirror } = link.takeCounts();
        rows.set(tool, [...(rows.get(tool) ?? [`\`${tool}\``]), last ? `${node} + ${mirror}` : 'Fails']);
      }
    }
  } finally {
    link.close();
  }
  return { trips: table(['Requests to the node + the mirror node', '`hak`', 'Official kit'], [...rows.values()]) };
}
