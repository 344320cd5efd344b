// The normalised parameters of the built-in tools, in the form that the official kit gives its
// hooks, so that a policy written for it finds what it reads.

import { AccountId, Hbar, HbarAllowance, Long, NftId, PublicKey, Timestamp, TokenAllowance, TokenId, TokenNftAllowance, TokenSupplyType, TokenType, TopicId } from '@hiero-ledger/sdk';

import type { Loose } from '../types.js';
import type { Surroundings } from './surroundings.js';

const account = (id: string): AccountId => (id.startsWith('0x') ? AccountId.fromEvmAddress(0, 0, id) : AccountId.fromString(id));
/** A list or threshold key, which the official kit never gives, stays as `{ protobufEncoded }`. */
const keyOf = (key: Loose): unknown => (typeof key === 'string' ? PublicKey.fromString(key) : key);
const hbar = (amount: string): Hbar => Hbar.fromTinybars(units(amount, 8));
const parties = (ours: Loose) => ({ ownerAccountId: account(ours.ownerAccountId), spenderAccountId: account(ours.spenderAccountId) });
const nfts = ({ tokenId, recipients }: Loose): object[] =>
  recipients.map((one: Loose) => ({ nftId: new NftId(TokenId.fromString(tokenId), one.serialNumber), receiver: account(one.recipientId) }));

function units(amount: string, decimals: number): Long {
  const [whole, fraction = ''] = amount.split('.');
  return Long.fromString(whole + fraction.padEnd(decimals, '0'));
}

const hbarCredits = (ours: Loose): object[] => ours.transfers.map(({ accountId, amount }: Loose) => ({ accountId, amount: hbar(amount) }));
const tokenCredits = ({ tokenId, transfers, decimals }: Loose): object[] =>
  transfers.map(({ accountId, amount }: Loose) => ({ tokenId, accountId, amount: units(amount, decimals) }));
const tokenDebit = (ours: Loose): Long => units(ours.amount, ours.decimals).negate();
const tokenPayment = (ours: Loose): object => ({
  tokenTransfers: [...tokenCredits(ours), { tokenId: ours.tokenId, accountId: ours.sourceAccountId, amount: tokenDebit(ours) }],
});
const hbarAllowance = (ours: Loose): object => ({ hbarApprovals: [new HbarAllowance({ ...parties(ours), amount: hbar(ours.amount ?? '0') })] });
const tokenAllowance = (ours: Loose, tokenId: string, amount: Long): TokenAllowance => new TokenAllowance({ ...parties(ours), tokenId: TokenId.fromString(tokenId), amount });
const newToken = (ours: Loose): object => ({
  initialSupply: units(ours.initialSupply, ours.decimals),
  maxSupply: ours.maxSupply ? units(ours.maxSupply, ours.decimals) : undefined,
  supplyType: ours.maxSupply ? TokenSupplyType.Finite : TokenSupplyType.Infinite,
});
const byFactory = (ours: Loose): object => ({ contractId: ours.factoryId ?? undefined });

const FORMS: Record<string, (ours: Loose, host: Surroundings) => object | Promise<object>> = {
  transfer_hbar_tool: (ours) => ({ hbarTransfers: [...hbarCredits(ours), { accountId: ours.sourceAccountId, amount: hbar(ours.amount).negated() }] }),
  transfer_hbar_with_allowance_tool: (ours) => ({
    hbarTransfers: hbarCredits(ours),
    hbarApprovedTransfer: { ownerAccountId: ours.sourceAccountId, amount: hbar(ours.amount).negated() },
  }),
  transfer_fungible_token_tool: tokenPayment,
  airdrop_fungible_token_tool: tokenPayment,
  transfer_fungible_token_with_allowance_tool: (ours) => ({
    tokenTransfers: tokenCredits(ours),
    approvedTransfer: { ownerAccountId: ours.sourceAccountId, amount: tokenDebit(ours) },
  }),
  transfer_non_fungible_token_tool: (ours) => ({ senderAccountId: account(ours.sourceAccountId), transfers: nfts(ours) }),
  transfer_non_fungible_token_with_allowance_tool: (ours) => ({ sourceAccountId: account(ours.sourceAccountId), transfers: nfts(ours) }),
  approve_hbar_allowance_tool: hbarAllowance,
  delete_hbar_allowance_tool: hbarAllowance,
  approve_token_allowance_tool: async (ours, host) => ({
    tokenApprovals: await Promise.all(ours.tokenApprovals.map(async (one: Loose) => tokenAllowance(ours, one.tokenId, units(one.amount, await host.decimalsOf(one.tokenId))))),
  }),
  delete_token_allowance_tool: (ours) => ({ tokenApprovals: ours.tokenIds.map((id: string) => tokenAllowance(ours, id, Long.ZERO)) }),
  approve_nft_allowance_tool: (ours) => {
    const serialNumbers = ours.allSerials ? null : ours.serialNumbers.map((serial: number) => Long.fromNumber(serial));
    const allowance = { ...parties(ours), tokenId: TokenId.fromString(ours.tokenId), allSerials: ours.allSerials || null, serialNumbers, delegatingSpender: null };
    return { nftApprovals: [new TokenNftAllowance(allowance)] };
  },
  delete_non_fungible_token_allowance_tool: (ours) => ({
    ownerAccountId: account(ours.ownerAccountId),
    nftWipes: ours.serialNumbers.map((serial: number) => new NftId(TokenId.fromString(ours.tokenId), serial)),
  }),
  create_account_tool: (ours) => ({ key: keyOf(ours.publicKey), initialBalance: Number(ours.initialBalance) }),
  delete_account_tool: (ours) => ({ accountId: account(ours.accountId), transferAccountId: account(ours.transferAccountId) }),
  update_account_tool: (ours) => ({ accountId: account(ours.accountId) }),
  create_fungible_token_tool: newToken,
  create_non_fungible_token_tool: (ours) => ({ ...newToken(ours), maxSupply: ours.maxSupply ? Number(ours.maxSupply) : undefined, tokenType: TokenType.NonFungibleUnique }),
  update_token_tool: (ours) => ({ tokenId: TokenId.fromString(ours.tokenId) }),
  mint_non_fungible_token_tool: (ours) => ({ metadata: ours.uris.map((uri: string) => new TextEncoder().encode(uri)) }),
  dissociate_token_tool: (ours) => ({ accountId: account(ours.accountId), tokenIds: ours.tokenIds.map((id: string) => TokenId.fromString(id)) }),
  update_topic_tool: (ours) => ({ topicId: TopicId.fromString(ours.topicId) }),
  create_erc20_tool: (ours) => ({ ...byFactory(ours), initialSupply: Number(ours.initialSupply) }),
  create_erc721_tool: byFactory,
};

function revived([name, value]: [string, Loose]): [string, unknown][] {
  if (value === null) return [];
  if (name === 'amount') return [[name, Number(value)]];
  if (name === 'schedulingParams') {
    const { payerAccountId, expirationTime, ...rest } = value;
    const more = { payerAccountID: payerAccountId ? account(payerAccountId) : undefined, expirationTime: expirationTime ? Timestamp.fromDate(expirationTime) : undefined };
    return [[name, { ...Object.fromEntries(Object.entries(rest).flatMap(revived)), ...more }]];
  }
  return [[name, /Key$/.test(name) && name !== 'publicKey' && typeof value === 'string' ? PublicKey.fromString(value) : value]];
}

export async function officialForm(method: string, rawParams: Loose, ours: Loose, host: Surroundings): Promise<object> {
  const fields = ours?.constructor === Object ? Object.entries(ours).flatMap(revived) : [];
  const form = { ...rawParams, schedulingParams: { isScheduled: false }, ...Object.fromEntries(fields), ...(await FORMS[method]?.(ours, host)) };
  if (/^(create|transfer|mint)_erc(20|721)_tool$/.test(method)) {
    // Failing is better than letting a policy that reads these pass everything.
    for (const name of ['functionParameters', 'gas']) {
      const get = (): never => {
        throw new TypeError(`normalisedParams.${name} is not known at this stage; read coreActionResult.${name} at stage 5`);
      };
      Object.defineProperty(form, name, { get });
    }
  }
  return form;
}
