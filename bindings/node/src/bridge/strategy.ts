// Giving a program's strategy a judged transaction. A strategy for the official kit expects one that
// it can still give an id and nodes and then freeze, so those steps work here on the frozen one.

import { type AccountId, type Client, Transaction, type TransactionId } from '@hiero-ledger/sdk';

import { ExecuteStrategy } from '../strategies.js';
import type { Context, Loose } from '../types.js';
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
    _requireNotFrozen: refuse('the transaction has been judged, so it cannot be changed'),
    _resetTransaction: refuse('the network was too busy for the transaction, and it cannot be sent under another id'),
  };
  for (const [name, value] of Object.entries(methods)) Object.defineProperty(transaction, name, { value, writable: true });
  return transaction;
}

/** Runs the strategy on a transaction, given as its body for each node. Of the result only the bytes or the id are of use. */
export async function runStrategy(bodies: string[], client: Client, context: Context): Promise<{ bytes?: string; transactionId?: string }> {
  const transaction = stamped(bodies.map((body) => Buffer.from(body, 'base64')), returnsBytes(context));
  const result: Loose = await context.transactionStrategy?.handle(transaction, client, context, new ExecuteStrategy().defaultPostProcess);
  if (!returnsBytes(context)) return { transactionId: result?.raw?.transactionId?.toString() };
  return { bytes: result?.bytes instanceof Uint8Array ? Buffer.from(result.bytes).toString('base64') : undefined };
}
