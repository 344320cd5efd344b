// The official SDK's batches and random numbers, against `hak sandbox`.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { BatchTransaction, Client, PrivateKey, PrngTransaction, TransactionRecordQuery, TransferTransaction } from '@hiero-ledger/sdk';

import { Hak } from './hak.js';

test('the SDK sends batches that run whole or not at all, and reads what each part did', async (t) => {
  const sandbox = await new Hak(t).serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0');
  const [{ accountId, privateKey }] = sandbox.accounts;
  const key = PrivateKey.fromStringDer(privateKey);
  const client = Client.forNetwork(sandbox.nodes, { scheduleNetworkUpdate: false }).setOperator(accountId, key);
  t.after(() => client.close());

  const payment = (from) => new TransferTransaction().addHbarTransfer(from, -1).addHbarTransfer('0.0.1003', 1);
  const received = async () => (await (await fetch(`${sandbox.mirrorUrl}/api/v1/accounts/0.0.1003`)).json()).balance.balance / 1e8 - 1e8;
  const record = (id) => new TransactionRecordQuery().setTransactionId(id).setValidateReceiptStatus(false).execute(client);
  async function run(...parts) {
    const batch = new BatchTransaction();
    for (const part of parts) batch.addInnerTransaction(await part.batchify(client, key.publicKey));
    const { transactionId } = await batch.execute(client);
    const records = [];
    for (const id of [transactionId, ...batch.innerTransactionIds]) records.push(await record(id));
    return { records, statuses: records.map(({ receipt }) => receipt.status.toString()) };
  }

  const failed = await run(payment(accountId), payment('0.0.1004'));
  assert.deepEqual(failed.statuses, ['INNER_TRANSACTION_FAILED', 'REVERTED_SUCCESS', 'INVALID_SIGNATURE']);
  assert.equal(await received(), 0);

  const { records, statuses } = await run(payment(accountId), new PrngTransaction());
  assert.deepEqual(statuses, ['SUCCESS', 'SUCCESS', 'SUCCESS']);
  assert.equal(records[2].prngBytes.length, 48);
  assert.equal(await received(), 1);
});
