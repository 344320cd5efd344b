// A served sandbox, and the transfer that most measures repeat on it.
import assert from 'node:assert/strict';

export const PAYEE = '0.0.1011';
export const TINYBARS = 1_000_000;
export const TRANSFER = { tool: 'transfer_hbar_tool', params: { transfers: [{ accountId: PAYEE, amount: TINYBARS / 1e8 }] } };

let memos = 0;
/** `TRANSFER` with a memo of its own, since hak does not repeat a payment. */
export const nextTransfer = () => ({ ...TRANSFER, params: { ...TRANSFER.params, transactionMemo: String(memos++) } });

export class Sandbox {
  /** @param {{ nodes: Record<string, string>, mirrorUrl: string, accounts: object[] }} ready the line that `hak sandbox --json` prints */
  constructor(ready) {
    Object.assign(this, ready);
  }

  async #text(route, options) {
    const reply = await fetch(this.mirrorUrl + route, options);
    assert(reply.ok, `${route}: ${reply.status}`);
    return reply.text();
  }

  /**
   * @param {'GET' | 'POST'} method
   * @param {string} route one of the controls for tests
   * @param {object} [body]
   */
  async control(method, route, body) {
    const options = { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    return JSON.parse(await this.#text(`/sandbox/v1/${route}`, options));
  }

  /**
   * @param {string} route of the mirror node
   * @param {string} key of the list in each page
   * @returns {Promise<any[]>} the rows of every page
   */
  async list(route, key) {
    const rows = [];
    for (let next = `/api/v1/${route}`; next; ) {
      const page = JSON.parse(await this.#text(next));
      rows.push(...page[key]);
      next = page.links.next;
    }
    return rows;
  }

  /** @returns {Promise<bigint>} in tinybars, which can be too many for a JSON number */
  async balance(accountId) {
    return BigInt(/"balance":\s*(\d+)/.exec(await this.#text(`/api/v1/accounts/${accountId}?transactions=false`))[1]);
  }

  /**
   * Checks that the payee of `TRANSFER` received as many transfers as `work` says that it made.
   * @template {{ calls: number }} Report
   * @param {() => Promise<Report>} work
   * @returns {Promise<Report>}
   */
  async paid(work) {
    const before = await this.balance(PAYEE);
    const report = await work();
    assert.equal((await this.balance(PAYEE)) - before, BigInt(report.calls * TINYBARS));
    return report;
  }
}
