// Deploys Uniswap v3 on a sandbox, from Uniswap's npm packages, with pools of Hedera tokens.
import { createHash } from 'node:crypto';
import { createRequire } from 'node:module';

import { Client, ContractCreateTransaction, ContractExecuteTransaction, FileAppendTransaction, FileCreateTransaction, Hbar, PrivateKey, TokenCreateTransaction } from '@hiero-ledger/sdk';
import { Interface, MaxUint256, ZeroAddress, getBytes } from 'ethers';

const artifact = createRequire(import.meta.url);
const GAS = 15_000_000;
/** The outermost tick of a pool of this fee. */
const EDGE = 887_220;
/** 10,000 whole tokens, on each side of each pool. */
const RESERVE = 10n ** 12n;

export const FEE = 3000;
export const DECIMALS = 8;

/** @param {string} id */
export const addressOf = (id) => `0x${BigInt(String(id).split('.')[2]).toString(16).padStart(40, '0')}`;

/** @typedef {Record<'gold' | 'silver' | 'wrapped' | 'router' | 'quoter', string>} Market The ids of its tokens and contracts. */

/**
 * Makes a market in which one GOLD is worth one SILVER, or one HBAR.
 * @param {Record<string, string>} nodes The sandbox's nodes, by address.
 * @param {number} maker The number of a funded ECDSA account. It pays for the market, and keeps the rest of both tokens.
 * @returns {Promise<Market>}
 */
export async function market(nodes, maker) {
  const key = PrivateKey.fromBytesECDSA(createHash('sha256').update(`hak sandbox account ${maker}`).digest());
  const client = Client.forNetwork(nodes, { scheduleNetworkUpdate: false }).setOperator(`0.0.${maker}`, key);
  try {
    return await deployAll(client);
  } finally {
    client.close();
  }
}

/**
 * @param {Client} client
 * @returns {Promise<Market>}
 */
async function deployAll(client) {
  const send = async (transaction) => (await transaction.setMaxTransactionFee(100).execute(client)).getReceipt(client);
  const call = (id, signature, values, tinybars = 0n) => {
    const data = new Interface([`function ${signature}`]).encodeFunctionData(signature.split('(')[0], values);
    return send(new ContractExecuteTransaction({ contractId: id, gas: GAS, amount: Hbar.fromTinybars(String(tinybars)), functionParameters: getBytes(data) }));
  };
  const deploy = async (path, ...addresses) => {
    const { fileId } = await send(new FileCreateTransaction({ keys: [client.operatorPublicKey] }));
    await new FileAppendTransaction({ fileId, contents: artifact(`@uniswap/${path}.json`).bytecode, chunkSize: 5000 }).executeAll(client);
    const constructorParameters = Buffer.from(addresses.map((it) => it.slice(2).padStart(64, '0')).join(''), 'hex');
    // The pools never associate themselves with a token, and inherit this from their factory.
    const create = new ContractCreateTransaction({ bytecodeFileId: fileId, gas: GAS, constructorParameters }).setMaxAutomaticTokenAssociations(-1);
    return String((await send(create)).contractId);
  };
  const periphery = (path, ...addresses) => deploy(`v3-periphery/artifacts/contracts/${path}.sol/${path.split('/').at(-1)}`, ...addresses);
  const token = async (name) => {
    const create = new TokenCreateTransaction({ tokenName: name, tokenSymbol: name, decimals: DECIMALS, initialSupply: 1e14, treasuryAccountId: client.operatorAccountId });
    return String((await send(create)).tokenId);
  };

  const [gold, silver, wrapped] = [await token('GOLD'), await token('SILVER'), await deploy('v2-periphery/build/WETH9')];
  const base = [await deploy('v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory'), wrapped].map(addressOf);
  const positions = await periphery('NonfungiblePositionManager', ...base, ZeroAddress);
  await call(wrapped, 'deposit()', [], RESERVE);
  for (const id of [gold, silver, wrapped]) await call(id, 'approve(address,uint256)', [addressOf(positions), 2n * RESERVE]);
  for (const other of [silver, wrapped]) {
    const pool = [addressOf(gold), addressOf(other), FEE];
    await call(positions, 'createAndInitializePoolIfNecessary(address,address,uint24,uint160)', [...pool, 2n ** 96n]);
    const position = [...pool, -EDGE, EDGE, RESERVE, RESERVE, 0, 0, addressOf(positions), MaxUint256];
    await call(positions, 'mint((address,address,uint24,int24,int24,uint256,uint256,uint256,uint256,address,uint256))', [position]);
  }
  return { gold, silver, wrapped, router: await periphery('SwapRouter', ...base), quoter: await periphery('lens/QuoterV2', ...base) };
}
