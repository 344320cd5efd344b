// Stands in for Hedera, a faucet and a wallet's connection to the nodes.
import { AccountCreateTransaction, Hbar, PublicKey, Transaction } from '@hiero-ledger/sdk';
import { Sandbox } from 'hak-agent-kit';

export const sandbox = new Sandbox();
const [faucet, keyless] = [sandbox.client(), sandbox.client(null)];

export async function openAccount({ publicKey }) {
  const create = new AccountCreateTransaction().setKeyWithoutAlias(PublicKey.fromString(publicKey)).setInitialBalance(new Hbar(1000));
  const { accountId } = await (await create.execute(faucet)).getReceipt(faucet);
  return { accountId: accountId.toString() };
}

export async function submit({ signed }) {
  const response = await Transaction.fromBytes(Buffer.from(signed, 'base64')).execute(keyless);
  const { status } = await response.getReceiptQuery().setValidateStatus(false).execute(keyless);
  return { status: status.toString() };
}
