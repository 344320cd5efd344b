// Calls that wait for the owner.

import { post } from './api.js';
import { empty, facts, h, heading, json, linked, problem, sync, time, tone } from './dom.js';

function outcome(decision, result) {
  if (decision === 'deny') return h('p.note', 'Denied. Nothing was signed.');
  if (!result) return h('p.note.good', 'Approved. The agent carries it out on its next sweep, or when it repeats the call.');
  return h(`p.note.${tone(result.raw.status)}`, 'Approved. ', linked(result.humanMessage));
}

function card(approval, decided) {
  const decide = async (decision) => {
    buttons.forEach((button) => (button.disabled = true));
    const note = await post(['approvals', approval.id, decision]).then(({ result }) => outcome(decision, result), problem);
    buttons.forEach((button) => (button.disabled = false));
    decided(note);
  };
  const buttons = [h('button.primary', { onclick: () => decide('approve') }, 'Approve'), h('button', { onclick: () => decide('deny') }, 'Deny')];
  const [first = `Runs ${approval.tool}.`, ...rest] = approval.summary;
  const memo = approval.params.transactionMemo;
  return h(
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
    h('div.row.actions', buttons),
  );
}

export function approvals(overview) {
  const [list, notes] = [h('div.stack'), h('div.stack', { tabindex: -1, role: 'status' })];
  const none = empty('Nothing is waiting', 'When a policy asks about a call, it appears here.');
  const decided = (note) => {
    notes.replaceChildren(note);
    notes.focus({ preventScroll: true });
  };
  // Oldest first, so that a new request never slides under the pointer.
  const refresh = ({ approvals: waiting }) => {
    sync(list, waiting.toReversed(), ({ id }) => id, (approval) => card(approval, decided));
    none.hidden = waiting.length > 0;
  };
  refresh(overview);
  return { nodes: [heading('Approvals', 'An approved call is judged again and carried out once.'), notes, list, none], refresh };
}
