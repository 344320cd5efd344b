// Stories that between them use every built-in transaction tool that needs no seller or router, each at one of two sizes.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';

export const PAYER = '0.0.1002';
const OTHERS = Array.from({ length: 10 }, (_, index) => `0.0.${1014 + index}`);
const [OTHER] = OTHERS;
const TINYBAR = 0.00000001;
const ROLES = ['adminKey', 'kycKey', 'freezeKey', 'wipeKey', 'supplyKey', 'feeScheduleKey', 'pauseKey', 'metadataKey'];
const LONGEST = 'x'.repeat(100);
/** Code that returns 42 to any call. */
const ANSWER = '602a60005260206000f3';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const rows = (count, amount = TINYBAR) => OTHERS.slice(0, count).map((accountId) => ({ accountId, amount }));
const publicKey = () => generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'der' }).toString('hex');
const keys = (roles, key = () => 'true') => Object.fromEntries(roles.map((role) => [role, key(role)]));
const spread = (serials) => serials.map((serialNumber, index) => ({ recipientId: OTHERS[index], serialNumber }));
const allTo = (recipientId, serials) => serials.map((serialNumber) => ({ recipientId, serialNumber }));
const creationCode = (bytes) => `61${bytes.toString(16).padStart(4, '0')}80600c6000396000f3${ANSWER.padEnd(bytes * 2, 'fe')}`;

function assertRan({ scheduleState, scheduledResult }) {
  assert.deepEqual([scheduleState, scheduledResult], ['executed', 'SUCCESS']);
}

/**
 * `call(tool, params)` resolves to the `raw` of a success, and `size(smallest, largest)` picks one of its arguments.
 * `offer` is a stranger's schedule that waits for the payer. `payees` accept any token.
 */
export function stories({ call, size, offer, payees }) {
  const text = size('x', LONGEST);
  const named = { tokenName: text, tokenSymbol: text };
  const [nine, ten, twenty] = [size(1, 9), size(1, 10), size(1, 20)];

  /** Under the payer's key, so that one server can act for both sides. */
  const account = async (more) => (await call('create_account', { ...size({}, { accountMemo: LONGEST, initialBalance: TINYBAR }), ...more })).accountId;
  const fungible = async () => (await call('create_fungible_token', { ...named, initialSupply: 1000, isSupplyKey: true })).tokenId;
  const collection = async () => (await call('create_non_fungible_token', named)).tokenId;
  const mint = async (tokenId) => (await call('mint_non_fungible_token', { tokenId, uris: times(ten, () => text) })).serials.map(Number);
  const fees = (amount) => ({ fixed: times(size(1, 5), () => ({ amount })), fractional: times(size(0, 5), () => ({ percent: 1 })) });

  return {
    async 'HBAR and its allowances'() {
      await call('transfer_hbar', { transfers: rows(nine) });
      const ownerAccountId = await account({ initialBalance: nine * TINYBAR });
      await call('approve_hbar_allowance', { ownerAccountId, spenderAccountId: PAYER, amount: 10 * TINYBAR });
      await call('transfer_hbar_with_allowance', { sourceAccountId: ownerAccountId, transfers: rows(nine) });
      await call('delete_hbar_allowance', { ownerAccountId, spenderAccountId: PAYER });
    },

    async accounts() {
      const accountId = await account();
      const signers = () => ({ publicKeys: ['true', ...times(size(1, 49), publicKey)], threshold: 1 });
      await call('update_account', { accountId, accountMemo: text, ...size({}, { maxAutomaticTokenAssociations: 100, stakedAccountId: OTHER, declineStakingReward: true }) });
      await call('stake_account', { accountId, nodeId: 0 });
      const multisig = await call('create_multisig_account', { ...signers(), ...size({}, { accountMemo: LONGEST, initialBalance: TINYBAR }) });
      await call('rotate_account_key', { accountId, ...size({ publicKeys: ['true'] }, signers()) });
      await call('delete_account', { accountId: multisig.accountId });
    },

    async schedules() {
      assertRan(await call('transfer_hbar', { transfers: rows(nine), schedulingParams: { isScheduled: true } }));
      assertRan(await call('transfer_fungible_token', { tokenId: await fungible(), transfers: rows(nine, 1), schedulingParams: { isScheduled: true } }));
      assertRan(await call('sign_schedule_transaction', { scheduleId: offer }));
      const expirationTime = new Date(Date.now() + 3_600_000).toISOString();
      const schedulingParams = { isScheduled: true, adminKey: 'true', waitForExpiry: true, expirationTime };
      const { scheduleId } = await call('transfer_hbar', { transfers: rows(nine), schedulingParams });
      await call('schedule_delete', { scheduleId });
    },

    async 'fungible tokens and payrolls'() {
      const tokenId = await fungible();
      // The sizes run side by side and share no payee, since a row that an unfinished call has paid is refused.
      const payroll = (amount) => size(payees.slice(0, 1), payees.slice(1)).map((accountId) => ({ accountId, amount }));
      await call('mint_fungible_token', { tokenId, amount: 5 });
      await call('transfer_fungible_token', { tokenId, transfers: rows(nine, 1) });
      await call('airdrop_fungible_token', { tokenId: await fungible(), recipients: rows(nine, 1) });
      await call('bulk_transfer', { transfers: payroll(TINYBAR) });
      await call('bulk_transfer', { tokenId, transfers: payroll(1) });
    },

    async 'token allowances and associations'() {
      const [ownerAccountId, ...tokenIds] = await Promise.all([account(), ...times(twenty, fungible)]);
      const [tokenId] = tokenIds;
      await call('associate_token', { accountId: ownerAccountId, tokenIds });
      await call('transfer_fungible_token', { tokenId, transfers: [{ accountId: ownerAccountId, amount: nine }] });
      await call('approve_token_allowance', { ownerAccountId, spenderAccountId: PAYER, tokenApprovals: tokenIds.map((tokenId) => ({ tokenId, amount: 10 })) });
      await call('transfer_fungible_token_with_allowance', { tokenId, sourceAccountId: ownerAccountId, transfers: rows(nine, 1) });
      await call('delete_token_allowance', { ownerAccountId, spenderAccountId: PAYER, tokenIds });
      await call('dissociate_token', { accountId: ownerAccountId, tokenIds });
    },

    async 'NFTs and their allowances'() {
      const [ownerAccountId, tokenId] = await Promise.all([account(), collection()]);
      const batches = await Promise.all(times(size(1, 2), () => mint(tokenId)));
      const allowance = { ownerAccountId, tokenId, serialNumbers: batches.flat() };
      const operator = { ownerAccountId, tokenId, spenderAccountId: PAYER };
      for (const serials of batches) await call('transfer_non_fungible_token', { tokenId, recipients: allTo(ownerAccountId, serials) });
      await call('approve_nft_allowance', { ...allowance, spenderAccountId: OTHER });
      await call('delete_non_fungible_token_allowance', allowance);
      await call('approve_nft_allowance', { ...operator, allSerials: true });
      await call('transfer_non_fungible_token_with_allowance', { tokenId, sourceAccountId: ownerAccountId, recipients: spread(batches[0]) });
      await call('revoke_nft_operator', operator);
    },

    async 'NFTs to many, and an atomic transfer'() {
      const [tokenId, coin] = await Promise.all([collection(), fungible()]);
      await call('transfer_non_fungible_token', { tokenId, recipients: spread(await mint(tokenId)) });
      const nfts = (await mint(tokenId)).map((serialNumber, index) => ({ accountId: OTHERS[index], tokenId, serialNumber }));
      const coins = rows(9, 1).map((row) => ({ ...row, tokenId: coin }));
      await call('atomic_transfer', { transfers: size(rows(1), [...rows(9), ...coins, ...nfts]) });
    },

    async 'pending airdrops'() {
      const [receiverAccountId, tokenId] = await Promise.all([account({ maxAutomaticTokenAssociations: 0 }), collection()]);
      const serials = await mint(tokenId);
      const tokens = serials.map((serialNumber) => ({ tokenId, serialNumber }));
      const airdrop = () => call('airdrop_non_fungible_token', { tokenId, recipients: allTo(receiverAccountId, serials) });
      await airdrop();
      await call('cancel_airdrop', { receiverAccountId, tokens });
      await airdrop();
      await call('claim_airdrop', { senderAccountId: PAYER, receiverAccountId, tokens });
      await call('reject_token', { ownerAccountId: receiverAccountId, tokens });
    },

    async 'a token’s holders'() {
      const [accountId, { tokenId }] = await Promise.all([account(), call('create_token', { ...named, tokenType: 'nft', ...keys(ROLES) })]);
      const [held, kept] = await Promise.all([mint(tokenId), mint(tokenId), call('associate_token', { accountId, tokenIds: [tokenId] })]);
      await call('grant_token_kyc', { tokenId, accountId });
      await call('transfer_non_fungible_token', { tokenId, recipients: allTo(accountId, held) });
      await call('wipe_token', { tokenId, accountId, serialNumbers: held });
      await call('burn_token', { tokenId, serialNumbers: kept });
      for (const tool of ['freeze_token', 'unfreeze_token', 'revoke_token_kyc']) await call(tool, { tokenId, accountId });
    },

    async 'a token’s keys and fees'() {
      const details = size({}, { tokenMemo: LONGEST, metadata: LONGEST });
      const roles = size(['adminKey', 'feeScheduleKey', 'pauseKey'], ROLES);
      await call('create_token', { ...named, ...size({}, { initialSupply: 1, customFees: fees(1) }) });
      const { tokenId } = await call('create_token', { ...named, ...details, ...keys(roles), ...size({}, { customFees: fees(1) }) });
      await call('update_token_fees', { tokenId, customFees: fees(2) });
      for (const tool of ['pause_token', 'unpause_token']) await call(tool, { tokenId });
      await call('update_token', { tokenId, ...named, ...details, ...keys(size([], ROLES), (role) => (role === 'adminKey' ? 'true' : publicKey())) });
      await call('delete_token', { tokenId });
    },

    async 'a token with custom fees'() {
      const { tokenId } = await call('create_token', { ...named, initialSupply: 1000, customFees: fees(TINYBAR) });
      await call('transfer_fungible_token', { tokenId, transfers: rows(nine, 1) });
    },

    async topics() {
      const settings = size({ adminKey: 'true' }, { adminKey: 'true', submitKey: 'true', topicMemo: LONGEST });
      const { topicId } = await call('create_topic', settings);
      await call('submit_topic_message', { topicId, message: 'x'.repeat(size(1, 20 * 1024)) });
      await call('update_topic', { topicId, ...size({ topicMemo: 'x' }, { ...settings, submitKey: publicKey(), autoRenewPeriod: 7_000_000 }) });
      await call('delete_topic', { topicId });
    },

    async 'ERC-20'() {
      const { contractId } = await call('create_erc20', { ...named, initialSupply: 100 });
      await call('transfer_erc20', { contractId, recipientAddress: OTHER, amount: 1 });
      await call('approve_erc20', { contractId, spenderAddress: OTHER, amount: 1 });
    },

    async 'ERC-721'() {
      const { contractId } = await call('create_erc721', { ...named, ...size({}, { baseURI: LONGEST }) });
      const { erc721TokenId, tokenId = erc721TokenId } = await call('mint_erc721', { contractId });
      await call('approve_erc721', { contractId, spenderAddress: OTHER, ...size({ tokenId: Number(tokenId) }, { allTokens: true }) });
      await call('transfer_erc721', { contractId, toAddress: OTHER, tokenId: Number(tokenId) });
    },

    async contracts() {
      const { contractId } = await call('deploy_contract', { bytecode: creationCode(size(10, 24_000)), ...size({}, { contractMemo: LONGEST, initialBalance: TINYBAR }) });
      const large = { function: 'answer(bytes) returns (uint256)', args: [`0x${'ab'.repeat(4096)}`], payableAmount: TINYBAR, gas: 15_000_000 };
      await call('call_contract', { contractId, ...size({ function: 'answer() returns (uint256)' }, large) });
    },
  };
}
