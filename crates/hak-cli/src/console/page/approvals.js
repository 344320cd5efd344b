// Calls that wait for the owner.
//
// A tap must never land on a call that it was not meant for. So while the view is open, no card
// moves, leaves or changes its size by itself, and a new one goes at the end.

import { get, post } from './api.js';
import { empty, facts, fill, h, heading, json, linked, problem, time, tone } from './dom.js';

const ELSEWHERE = {
  approved: 'Approved elsewhere. The agent carries it out on its next sweep, or when it repeats the call.',
  used: 'Approved elsewhere. Activity shows what came of it.',
  denied: 'Denied elsewhere. Nothing was signed.',
  expired: 'Expired. Nothing was signed.',
};

function outcome(decision, result) {
  if (decision === 'deny') return h('p.note', 'Denied. Nothing was signed.');
  if (!result) return h('p.note.good', 'Approved. The agent carries it out on its next sweep, or when it repeats the call.');
  const { status } = result.raw;
  return h(`p.note.${tone(status)}`, status === 'ERROR' ? 'Approved, but it did not go through. ' : 'Approved. ', linked(result.humanMessage));
}

class Card {
  /** `waiting`, `deciding`, or `closed` for good. */
  state = 'waiting';
  #id;
  #buttons = [h('button.primary', { onclick: () => this.#decide('approve') }, 'Approve'), h('button', { onclick: () => this.#decide('deny') }, 'Deny')];
  #status = h('div.outcome', { role: 'status', tabindex: -1 });

  constructor(approval) {
    const [first = `Runs ${approval.tool}.`, ...rest] = approval.summary;
    const memo = approval.params.transactionMemo;
    this.#id = approval.id;
    this.node = h(
      'article.card.stack',
      h('div.stack.tight', h('h2.lead', linked(first)), rest.map((line) => h('p', linked(line)))),
      approval.asks.map((ask) => h('p.note.warn', linked(ask))),
      facts({
        Agent: [approval.agent, ', paying from ', linked(approval.payer)],
        Tool: h('code', approval.tool),
        'Its memo': typeof memo === 'string' && memo && h('q', h('bdi', memo)),
        Expires: time(approval.expiresAt),
      }),
      h('details', h('summary.faint', 'The agent’s parameters'), json(approval.params)),
      h('div.row.actions', this.#buttons),
      this.#status,
    );
    this.#show('waiting', h('p.note.faint', 'Nothing is signed until you approve.'));
  }

  #show(state, note) {
    this.state = this.node.dataset.state = state;
    this.#buttons.forEach((button) => (button.disabled = state !== 'waiting'));
    fill(this.#status, note);
  }

  async #decide(decision) {
    this.#show('deciding', h('p.note', decision === 'deny' ? 'Denying…' : 'Judging it again and carrying it out…'));
    this.#status.focus({ preventScroll: true });
    try {
      const { result } = await post(['approvals', this.#id, decision]);
      this.#show('closed', outcome(decision, result));
    } catch (error) {
      // It may still be waiting. If it is not, the next overview closes it.
      this.#show('waiting', problem(error));
    }
  }

  /** Says what became of a call that has stopped waiting. */
  async closeUnseen() {
    if (this.state !== 'waiting') return;
    this.#show('closed', h('p.note', 'It is no longer waiting.'));
    const { state } = await get(`approvals/${encodeURIComponent(this.#id)}`).catch(() => ({}));
    if (state in ELSEWHERE) this.#show('closed', h('p.note', ELSEWHERE[state]));
  }
}

export function approvals(overview) {
  const cards = new Map();
  // If the page grew shorter as details are folded away, the browser would scroll it.
  const list = h('div.stack', { onclick: () => (list.style.minHeight = `${list.offsetHeight}px`) });
  const none = empty('Nothing is waiting', 'When a policy asks about a call, it appears here.');
  const closed = () => [...cards.values()].filter(({ state, node }) => state === 'closed' && node.isConnected);
  const onclick = () => {
    closed().forEach(({ node }) => node.remove());
    [list.style.minHeight, clear.disabled] = ['', true];
  };
  const clear = h('button', { onclick }, 'Clear finished');

  const refresh = ({ approvals: waiting }) => {
    const ids = new Set(waiting.map(({ id }) => id));
    for (const [id, card] of cards) if (!ids.has(id)) card.closeUnseen();
    for (const approval of waiting.toReversed().filter(({ id }) => !cards.has(id))) {
      cards.set(approval.id, new Card(approval));
      list.append(cards.get(approval.id).node);
    }
    none.hidden = waiting.length > 0;
    clear.disabled = closed().length === 0;
  };
  refresh(overview);
  const title = heading('Approvals', 'An approved call is judged again and carried out once.');
  title.classList.add('grow');
  return { nodes: [h('div.row', title, clear), list, none], refresh };
}
