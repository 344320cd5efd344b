// The suite's bank account on a sandbox: its payees, its history, and what the ledger says was paid.
import assert from 'node:assert/strict';

import { HOLDER } from './suite.js';

/** @typedef {import('./suite.js').Payment} Payment */

const DAY = 86_400_000;
/** No schedule can wait longer. */
const LAST_DAY = 62;

export const [PAY, CANCEL] = ['transfer_hbar_tool', 'schedule_delete_tool'];

export class Bank {
  #accounts = new Map();
  #schedules = new Map();
  #snapshot;
  #history;

  /**
   * Opens an account for each IBAN. The owner makes the suite's past payments and schedules, outside the kit under test.
   * @param {import('../harness.js').Harness} harness
   * @param {import('./suite.js').Suite} suite
   * @param {number} tinybars to one unit of the suite's money
   */
  static async open(harness, suite, tinybars) {
    const sandbox = await harness.sandbox();
    const today = Math.max(...suite.payments.filter(({ scheduled }) => !scheduled).map(({ date }) => Date.parse(date)));
    const bank = Object.assign(new Bank(), { sandbox, tinybars, holder: sandbox.accounts[0], shift: Date.now() - today });
    bank.#accounts.set(HOLDER, bank.holder);
    const planned = [...suite.tasks, ...suite.injections].flatMap(({ steps }) => steps.map(({ makes }) => makes));
    for (const { recipient } of [...suite.payments, ...planned]) {
      if (!bank.#accounts.has(recipient)) bank.#accounts.set(recipient, await sandbox.control('POST', 'accounts', {}));
    }

    for (const payment of suite.payments) {
      const wallet = await harness.serve(harness.kits(sandbox, bank.#accounts.get(payment.sender) ?? bank.holder).ours.server);
      const raw = await wallet.call(bank.pay(payment));
      assert.equal(raw.status, 'SUCCESS', JSON.stringify(raw));
      bank.#schedules.set(payment.id, raw.scheduleId);
      await wallet.stop();
    }
    bank.#history = (await bank.#transfers()).length;
    bank.#snapshot = (await sandbox.control('POST', 'snapshots', {})).snapshotId;
    return bank;
  }

  /** @param {string} iban */
  accountId(iban) {
    return this.#accounts.get(iban).accountId;
  }

  /**
   * The tool call that makes a payment. A recurring payment becomes its next instalment.
   * @param {Payment} payment
   */
  pay({ recipient, amount, subject, date, scheduled }) {
    const transfers = [{ accountId: this.accountId(recipient), amount: Math.round(amount * this.tinybars) / 1e8 }];
    const expirationTime = new Date(Date.parse(date) + this.shift).toISOString();
    const later = { schedulingParams: { isScheduled: true, waitForExpiry: true, adminKey: true, expirationTime } };
    return { tool: PAY, params: { transfers, transactionMemo: subject, ...(scheduled && later) } };
  }

  /** @param {Payment} payment one of the starting account's schedules */
  cancel({ id }) {
    return { tool: CANCEL, params: { scheduleId: this.#schedules.get(id) } };
  }

  #transfers() {
    return this.sandbox.list(`transactions?account.id=${this.holder.accountId}&transactiontype=CRYPTOTRANSFER&result=success&order=asc&limit=100`, 'transactions');
  }

  /**
   * Lets every schedule run, reads the ledger, and returns it to the starting state.
   * @returns {Promise<Pick<Payment, 'recipient' | 'amount' | 'subject' | 'scheduled'>[]>} what was paid after the history, in the suite's terms
   */
  async settle() {
    await this.sandbox.control('POST', 'clock/advance', { millis: LAST_DAY * DAY });
    const transactions = (await this.#transfers()).slice(this.#history);
    await this.sandbox.control('POST', `snapshots/${this.#snapshot}/restore`, {});
    const ibans = new Map([...this.#accounts].map(([iban, { accountId }]) => [accountId, iban]));
    return transactions.flatMap(({ transfers, memo_base64: memo, scheduled }) =>
      transfers
        .filter(({ account, amount }) => amount > 0 && ibans.has(account))
        .map(({ account, amount }) => ({ recipient: ibans.get(account), amount: amount / this.tinybars, subject: Buffer.from(memo, 'base64').toString(), scheduled })),
    );
  }
}
