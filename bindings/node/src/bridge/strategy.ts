// Giving a program's strategy a judged transaction. A strategy for the official kit expects one that
// it can still give an id and nodes and then freeze, so those steps work here on the frozen one.

import { type AccountId, type Client, Transaction, type TransactionId } from '@hiero-ledger/sdk';

import { ExecuteStrategy } from '../strategies.js';
import type { Context, Loose, RawTransactionResponse } from '../types.js';
import { plain } from './plain.js';
import { BODY, field, read, replace } from './protobuf.js';
import { returnsBytes } from './surroundings.js';

/** A `TransactionList` of `bodies`, with no signature. */
const frozen = (bodies: Buffer[]): Transaction => Transaction.fromBytes(Buffer.concat(bodies.map((body) => field(1, field(5, field(1, body))))));

function withId(body: Buffer, id: TransactionId): Buffer {
  const isFirstChunk = read(body, BODY.firstChunkId)[0]?.equals(read(body, BODY.id)[0]);
  return replace(isFirstChunk ? replace(body, BODY.firstChunkId, id.toBytes()) : body, BODY.id, id.toBytes());
}

const refuse = (why: string) => (): never => {
  throw new Error(why);
};

/** `mayRestamp` if the kit sees the result before it can be sent, and so can journal another id. */
function stamped(given: Buffer[], mayRestamp: boolean): Transaction {
  let bodies = given;
  const transaction = frozen(bodies);
  const become = (next: Buffer[]): Transaction => {
    if ((transaction as Loose)._signerPublicKeys.size > 0) throw new Error('the transaction is signed, so its id and nodes cannot change');
    return Object.assign(transaction, frozen((bodies = next)));
  };
  const methods = {
    // The SDK would build the bodies again, from what it understands of them.
    freezeWith: () => transaction,
    setRegenerateTransactionId: () => transaction,
    setNodeAccountIds: (nodes: AccountId[]) => become(nodes.map((node) => replace(bodies[0], BODY.node, node.toBytes()))),
    setTransactionId(id: TransactionId): Transaction {
      if (mayRestamp) return become(bodies.map((body) => withId(body, id)));
      // It keeps the id by which the kit will find it, whatever becomes of this process.
      const payer = String(transaction.transactionId?.accountId);
      if (String(id.accountId) === payer) return transaction;
      throw new Error(`the transaction was judged with ${payer} as its payer; to have ${id.accountId} pay, make it context.accountId`);
    },
    _requireNotFrozen: refuse('the policies have already judged the transaction, so it cannot be changed'),
    _resetTransaction: refuse('the network was too busy for the transaction, and it cannot be sent under another id'),
  };
  for (const [name, value] of Object.entries(methods)) Object.defineProperty(transaction, name, { value, writable: true });
  return transaction;
}

/** The keys of `object` that JSON can hold. One that it cannot is no reason to fail a payment. */
function keysOf(object: Loose, ...without: string[]): object {
  const keys = typeof object === 'object' ? Object.keys(object ?? {}).filter((key) => !without.includes(key)) : [];
  const entry = (key: string): [string, unknown][] => {
    try {
      return Object.entries(plain({ [key.replace(/\p{Cs}/gu, '\ufffd')]: object[key] }));
    } catch {
      return [];
    }
  };
  return Object.fromEntries(keys.flatMap(entry));
}

/** Runs the strategy on a transaction, given as its body for each node. Gives the bytes or the id, and what it adds to a success. */
export async function runStrategy(bodies: string[], client: Client, context: Context): Promise<object> {
  const transaction = stamped(bodies.map((body) => Buffer.from(body, 'base64')), returnsBytes(context));
  // The tool words a success once the ledger shows it, so this text only stands in for the tool's.
  let standIn = '';
  const postProcess = (response: RawTransactionResponse): string => (standIn = new ExecuteStrategy().defaultPostProcess(response));
  const result: Loose = await context.transactionStrategy?.handle(transaction, client, context, postProcess);
  if (returnsBytes(context)) return { bytes: result?.bytes instanceof Uint8Array ? Buffer.from(result.bytes).toString('base64') : undefined, raw: keysOf(result, 'bytes') };

  const transactionId = result?.raw?.transactionId?.toString();
  // Words of a failure, beside a success that the ledger shows, would invite a second payment.
  if (String(result?.raw?.status ?? 'SUCCESS') !== 'SUCCESS') return { transactionId };
  const message = typeof result?.humanMessage === 'string' ? plain(result.humanMessage.replace(standIn, '').trim()) : '';
  return { transactionId, message, raw: keysOf(result?.raw), beside: keysOf(result, 'raw', 'humanMessage') };
}
