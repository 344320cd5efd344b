// The two strategies that a program's own can build on. They use the client that they are given, as any strategy does.

import { type Client, type Transaction, TransactionId } from '@hiero-ledger/sdk';

import type { Context, ExecuteStrategyResult, RawTransactionResponse, ReturnBytesResult, TransactionStrategy } from './types.js';

/** Signs with the client's operator, sends, and waits for the receipt. */
export class ExecuteStrategy implements TransactionStrategy {
  defaultPostProcess(response: RawTransactionResponse): string {
    return JSON.stringify(response, null, 2);
  }

  async handle(tx: Transaction, client: Client, _context: Context, postProcess = this.defaultPostProcess): Promise<ExecuteStrategyResult> {
    const response = await tx.execute(client);
    const { status, accountId, tokenId, topicId, scheduleId, serials } = await response.getReceipt(client);
    const raw = { status: String(status), transactionId: String(response.transactionId), accountId, tokenId, topicId, scheduleId, serials: serials.map(String) };
    return { raw, humanMessage: postProcess(raw) };
  }
}

/** Gives the unsigned bytes, with `context.accountId` as their payer. */
export class ReturnBytesStrategy implements TransactionStrategy<ReturnBytesResult> {
  async handle(tx: Transaction, client: Client, { accountId }: Context): Promise<ReturnBytesResult> {
    if (!accountId) throw new Error('context.accountId must name the account that is to pay');
    const id = TransactionId.generate(accountId);
    const bytes = tx.setTransactionId(id).freezeWith(client).toBytes();
    const expiresAt = new Date(Number(id.validStart?.toDate()) + tx.transactionValidDuration * 1000).toISOString();
    return { bytes, status: 'SUCCESS', transactionId: String(tx.transactionId), payerAccountId: accountId, type: tx.constructor.name, expiresAt, memo: tx.transactionMemo };
  }
}
