import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Client, PrivateKey, Transaction, TransferTransaction } from '@hiero-ledger/sdk';

import { Hak, pay } from './hak.js';
import { classic } from './sdks.js';

/** `hak sandbox`, a `hak` on it that has no key, and an SDK client that knows no other network. */
async function setUp(t) {
  const sandbox = await new Hak(t).serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0');
  const [[address, node]] = Object.entries(sandbox.nodes);
  const network = `[network]\nname = "local"\nnodes = { "${address}" = "${node}" }\nmirror_url = "${sandbox.mirrorUrl}"`;
  const wallet = Client.forNetwork(sandbox.nodes, { scheduleNetworkUpdate: false });
  t.after(() => wallet.close());
  const mirror = async (route) => (await fetch(`${sandbox.mirrorUrl}/api/v1/${route}`)).json();
  return { hak: new Hak(t, `mode = "return_bytes"\n${network}`), accounts: sandbox.accounts, wallet, mirror };
}

function parse(result) {
  const bytes = Uint8Array.from(result.bytes.data);
  assert.equal(Buffer.from(bytes).toString('base64'), result.bytesBase64);
  const transaction = Transaction.fromBytes(bytes);
  assert.deepEqual(transaction.getSignatures().getFlatSignatureList().flatMap((pairs) => [...pairs]), []);
  assert.equal(transaction.transactionId.toString(), result.transactionId);
  return transaction;
}

const sign = (transaction, { privateKey }) => transaction.sign(PrivateKey.fromStringDer(privateKey));

for (const type of ['ECDSA', 'ED25519']) {
  test(`the SDK finds no signature in a transfer, signs it with an ${type} key and executes it`, async (t) => {
    const { hak, accounts, wallet, mirror } = await setUp(t);
    const account = accounts.find(({ keyType }) => keyType === type);
    const client = await hak.connect(classic, classic.client(), { args: [`--account-id=${account.accountId}`] });
    const result = JSON.parse((await client.callTool(pay(1.23456789, { transactionMemo: 'rent' }))).content[0].text);

    const transfer = parse(result);
    assert(transfer instanceof TransferTransaction);
    assert.equal(transfer.transactionMemo, 'rent');
    await assert.rejects(parse(result).execute(wallet), /INVALID_SIGNATURE/);
    const receipt = await (await (await sign(transfer, account)).execute(wallet)).getReceipt(wallet);
    assert.equal(receipt.status.toString(), 'SUCCESS');

    const [{ transfers }] = (await mirror(`transactions/${result.transactionId.replace(/@(\d+)\./, '-$1-')}`)).transactions;
    assert.equal(transfers.find(({ account }) => account === '0.0.1003').amount, 123_456_789);
  });
}

test('x-hedera-account-id names the payer of each connection', async (t) => {
  const { hak, accounts, wallet } = await setUp(t);
  const { url } = await hak.serve('mcp', '--http', '127.0.0.1:0');
  for (const account of accounts.slice(2, 4)) {
    const client = await hak.connect(classic, classic.client(), { url, headers: { 'x-hedera-account-id': account.accountId } });
    const { structuredContent: result } = await client.callTool(pay(1));
    assert.equal(result.payerAccountId, account.accountId);
    const receipt = await (await (await sign(parse(result), account)).execute(wallet)).getReceipt(wallet);
    assert.equal(receipt.status.toString(), 'SUCCESS');
  }
});

test('the SDK sends every chunk of a long topic message', async (t) => {
  const { hak, accounts, wallet, mirror } = await setUp(t);
  const [account] = accounts;
  const call = (tool, params) => sign(parse(hak.run('call', tool, JSON.stringify(params), `--account-id=${account.accountId}`)), account);
  const { topicId } = await (await (await call('create_topic_tool', {})).execute(wallet)).getReceipt(wallet);

  const message = 'abcdefghij'.repeat(250);
  await (await call('submit_topic_message_tool', { topicId: topicId.toString(), message })).executeAll(wallet);
  const { messages } = await mirror(`topics/${topicId}/messages`);
  assert.equal(messages.map((chunk) => atob(chunk.message)).join(''), message);
});
