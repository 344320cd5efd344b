// Calls that wait for the owner.
//
// A tap must never land on a call that it was not meant for. So while the view is open, no card
// moves, leaves or changes its size by itself, and a new one goes at the end.

import { get, post } from './api.js';
import { empty, facts, fill, h, heading, json, linked, problem, time } from './dom.js';

const FOLLOW_MS = 1500;

const quorum = ({ missing, approvers }) =>
  approvers.length === 0 ? `${missing} more ${missing === 1 ? 'approver' : 'approvers'}` : missing === approvers.length ? approvers.join(' and ') : `${missing} of ${approvers.join(', ')}`;

const needsNames = ({ approvedBy, waitsFor }) => approvedBy.length > 0 || waitsFor.some(({ missing, approvers }) => missing > 1 || approvers.length > 0);

function waitingNote(approval) {
  const { approvedBy, waitsFor } = approval;
  if (!needsNames(approval)) return h('p.note.faint', 'Nothing is signed until you approve.');
  return h('p.note.faint', approvedBy.length > 0 && `Approved by ${approvedBy.join(', ')}. `, `Nothing is signed yet: it waits for ${waitsFor.map(quorum).join('; and ')}.`);
}

/** What has come of a call that no longer waits, and whether that is the end of it. */
function outcome({ state, total, effects, call, request }, isOwn) {
  const ids = call.steps.map(({ transactionId }) => transactionId).filter(Boolean);
  const sent = ids.length > 0 && `Transaction ID: ${ids[0]}${ids.length > 1 ? ` and ${ids.length - 1} more` : ''}`;
  const note = (tone, verdict, rest) => h(`p.note.${tone}`, h('strong', verdict), ' ', linked([total, sent, rest].filter(Boolean).join('\n')));
  const [approved, denied] = ['Approved', 'Denied'].map((word) => (isOwn ? word : `${word} elsewhere`));
  if (call.outcome === 'SUCCESS') return [note('good', `${approved} and ${Object.keys(effects.outflows).length > 0 ? 'paid' : 'done'}.`), true];
  if (call.outcome === 'UNKNOWN') return [note('warn', `${approved}, but the outcome is unknown.`, 'The network has not answered yet, so money may have moved. Do not pay it another way.'), false];
  if (call.outcome === 'PARTIAL') return [note('warn', `${approved}, and ${request ? 'paid, but not delivered' : 'partly paid'}.`, call.message), false];
  if (call.outcome === 'PREPARED') return [note('warn', `${approved}, and not paid yet.`, 'The unsigned transaction was given to the wallet to sign.'), false];
  if (state === 'denied') return [note('', `${denied}. Not paid.`), true];
  if (state === 'expired') return [note('', 'Expired. Not paid.'), true];
  if (state === 'approved') return [note('warn', `${approved}, and not paid yet.`, 'The kit carries it out at its next background check, or when the agent repeats the call.'), false];
  return [effects.transactions === 0 ? note('good', `${approved}.`) : note('bad', `${approved}, but not paid.`, call.message), true];
}

class Card {
  /** `waiting`, `deciding`, or `closed`. */
  state = 'waiting';
  #approval;
  #person;
  #name = h('input', { autocomplete: 'name', spellcheck: 'false' });
  #buttons = [h('button.primary', { onclick: () => this.#decide('approve') }, 'Approve'), h('button', { onclick: () => this.#decide('deny') }, 'Deny')];
  #status = h('div.outcome', { role: 'status', tabindex: -1 });
  #isFollowed = false;
  /** Whether it was decided on this page. */
  #isOwn = false;
  /** Why the call did not go through at the first try. */
  #setback = '';

  constructor(approval, person) {
    [this.#approval, this.#person] = [approval, person];
    this.node = h(
      'article.card.stack',
      h('div.stack.tight', h('h2.lead', linked(approval.total)), approval.request && h('p', h('span.faint', 'Request '), h('code', approval.request)), approval.memos.map((memo) => h('p', h('span.faint', 'Memo '), h('q', h('bdi', memo))))),
      h('div.stack.tight.lines', approval.summary.map((line) => h('p', linked(line)))),
      approval.asks.map((ask) => h('p.note.warn', linked(ask))),
      facts({ Agent: [approval.agent, ', paying from ', linked(approval.payer)], Tool: h('code', approval.tool), Expires: time(approval.expiresAt) }),
      h('details', h('summary.faint', 'The agent’s parameters'), json(approval.params)),
      !person && needsNames(approval) && h('label', 'Your name', this.#name),
      h('div.row.actions', this.#buttons),
      this.#status,
    );
    this.#show('waiting', waitingNote(approval));
  }

  #show(state, note) {
    this.state = this.node.dataset.state = state;
    const [approve, deny] = this.#buttons;
    [approve.disabled, deny.disabled] = [state !== 'waiting' || this.#approval.approvedBy.includes(this.#person), state !== 'waiting'];
    fill(this.#status, note);
  }

  /** Takes the news that it still waits. */
  update(approval) {
    const hasChanged = String(approval.approvedBy) !== String(this.#approval.approvedBy);
    this.#approval = approval;
    if (hasChanged && this.state === 'waiting') this.#show('waiting', waitingNote(approval));
  }

  async #decide(decision) {
    this.#show('deciding', h('p.note', decision === 'deny' ? 'Denying…' : ['Sending… ', linked(this.#approval.total)]));
    this.#status.focus({ preventScroll: true });
    const slow = setTimeout(() => this.follow(), FOLLOW_MS);
    let failure = null;
    this.#isOwn = true;
    try {
      const { result } = await post(['approvals', this.#approval.id, decision], undefined, { by: this.#name.value });
      if (result?.raw.status === 'ERROR') this.#setback = result.humanMessage;
    } catch (error) {
      [failure, this.#isOwn] = [error, false];
    }
    clearTimeout(slow);
    await this.#look(true, failure);
    this.follow();
  }

  /** Shows where it stands, and says whether there is no more to hear. */
  async #look(hasAnswer, failure) {
    let latest;
    try {
      latest = await get(`approvals/${encodeURIComponent(this.#approval.id)}`);
    } catch (error) {
      if (hasAnswer) this.#show('closed', h('p.note.warn', h('strong', 'The outcome is unknown.'), ` ${error.message}`));
      return false;
    }
    this.#approval = latest;
    if (latest.state === 'pending') {
      if (hasAnswer || this.state === 'closed') this.#show('waiting', failure ? problem(failure) : waitingNote(latest));
      return true;
    }
    const [note, isOver] = outcome(latest, this.#isOwn);
    if (latest.state === 'approved') note.append(` ${this.#setback}`);
    this.#show(hasAnswer || this.state !== 'deciding' ? 'closed' : 'deciding', note);
    return isOver;
  }

  /** Keeps the card true until its call has ended. */
  async follow() {
    if (this.#isFollowed) return;
    this.#isFollowed = true;
    while (this.node.isConnected && !(await this.#look(false))) await new Promise((resolve) => setTimeout(resolve, FOLLOW_MS));
    this.#isFollowed = false;
  }

  /** Says what became of a call that has stopped waiting. */
  closeUnseen() {
    if (this.state !== 'waiting') return;
    this.#show('closed', h('p.note', 'It is no longer waiting.'));
    this.follow();
  }
}

export function approvals(overview) {
  const cards = new Map();
  // If the page grew shorter as details are folded away, the browser would scroll it.
  const list = h('div.stack', { onclick: () => (list.style.minHeight = `${list.offsetHeight}px`) });
  const none = empty('Nothing is waiting', 'A call appears here when a policy asks for your approval.');
  const closed = () => [...cards.values()].filter(({ state, node }) => state === 'closed' && node.isConnected);
  const onclick = () => {
    closed().forEach(({ node }) => node.remove());
    [list.style.minHeight, clear.disabled] = ['', true];
  };
  const clear = h('button', { onclick }, 'Clear finished');

  const refresh = ({ approvals: waiting, person }) => {
    waiting.forEach((approval) => cards.get(approval.id)?.update(approval));
    const ids = new Set(waiting.map(({ id }) => id));
    for (const [id, card] of cards) if (!ids.has(id)) card.closeUnseen();
    for (const approval of waiting.toReversed().filter(({ id }) => !cards.has(id))) {
      cards.set(approval.id, new Card(approval, person));
      list.append(cards.get(approval.id).node);
    }
    none.hidden = waiting.length > 0;
    clear.disabled = closed().length === 0;
  };
  refresh(overview);
  const title = heading('Approvals', 'When you approve a call, the kit checks it against the policies again and carries it out once.');
  title.classList.add('grow');
  return { nodes: [h('div.row', title, clear), list, none], refresh };
}
