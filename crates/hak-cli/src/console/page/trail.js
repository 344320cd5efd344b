// The audit trail, as a live feed and as a search.

import { get } from './api.js';
import { empty, facts, fill, h, heading, json, linked, problem, sync, tag, time, verdictList } from './dom.js';

const OUTCOMES = ['success', 'prepared', 'blocked', 'pending', 'approved', 'denied', 'failed', 'invalid', 'unknown', 'partial', 'undelivered', 'replayed', 'resolved', 'already_paid', 'abandoned', 'paused', 'resumed', 'contract_paused', 'contract_resumed', 'applied', 'wrong_passphrase'];

/** A request's entry shows what the request has come to. */
const stateOf = ({ entry, approvalState }) => (approvalState === 'used' ? 'approved' : (approvalState ?? entry.outcome));

function row(item) {
  const { entry, total, summary, memos, request } = item;
  const { verdicts = [], message, params, payer, idempotencyKey, by, proof } = entry.detail;
  const headline = total ?? summary[0] ?? (message?.split('\n')[0] || 'Answered a query.');
  return h(
    'li',
    h(
      'details',
      h(
        'summary',
        tag(stateOf(item)),
        h(
          'div.stack.tight',
          h('span', headline),
          request && h('code', request),
          memos.length > 0 && h('span', h('span.faint', 'Memo '), h('q', h('bdi', memos[0]))),
          h('span.row', h('span.faint', `${entry.agent} · ${entry.tool}`), verdicts.map(({ policy, verdict }) => tag(verdict, `${policy}: ${verdict}`))),
        ),
        h('span.faint', time(entry.at)),
      ),
      h(
        'div.stack',
        message && h('p.note', linked(message)),
        facts({
          Effects: summary.length > 0 && summary.map((line) => h('p', linked(line))),
          Policies: verdicts.length > 0 && verdictList(verdicts),
          Transactions: entry.transactionIds.length > 0 && entry.transactionIds.map((id) => h('p', h('code', linked(id)))),
          By: by && [by, proof && `, with ${proof}`],
          Payer: payer && linked(payer),
          Key: idempotencyKey && h('code', idempotencyKey),
          Entry: [`${entry.sequence}, `, h('code', entry.hash)],
        }),
        params && json(params),
      ),
    ),
  );
}

function show(list, entries) {
  sync(list, entries, (item) => `${item.entry.sequence} ${stateOf(item)}`, row);
  list.hidden = entries.length === 0;
}

const FILTERS = {
  'All but queries': { hideQueries: true },
  Everything: {},
  Refused: { outcome: 'blocked' },
  Asked: { outcome: 'pending' },
  Failed: { outcome: 'failed' },
  'Outcome unknown': { outcome: 'unknown' },
  'Paid, not delivered': { outcome: 'undelivered' },
};

export function activity() {
  const list = h('ul.card.entries', { hidden: true });
  const none = Object.assign(empty('No calls yet', 'Each call of this kind appears here as it ends.'), { hidden: true });
  const filter = h('select', { 'aria-label': 'Show', onchange: () => dispatchEvent(new Event('changed')) }, Object.keys(FILTERS).map((name) => h('option', name)));
  let shown = null;
  // A request that expires adds no entry, and only leaves those that wait.
  const refresh = async ({ entries, approvals }) => {
    const [chosen, wanted] = [filter.value, `${entries} ${approvals.length} ${filter.value}`];
    if (wanted === shown) return;
    const found = await get('audit', FILTERS[chosen]);
    if (chosen !== filter.value) return;
    show(list, found.entries);
    [shown, none.hidden] = [wanted, !list.hidden];
  };
  const title = heading('Activity', 'The latest calls as they happen, with each policy’s verdict.');
  title.classList.add('grow');
  return { nodes: [h('div.row', title, filter), list, none], refresh };
}

function chainState() {
  const state = h('div.grow', { role: 'status' });
  const describe = ({ intact, entries, from, at, earlierAt, problem: broken }) => {
    if (!intact) return h('p.note.bad', `The chain is broken. ${broken}`);
    const count = `${entries.toLocaleString()} ${entries === 1 ? 'entry' : 'entries'}`;
    if (from === 1) return h('p.note.good', `The chain is intact: ${count}. Each was checked at `, time(at), '.');
    return h('p.note', `Of ${count}, those from ${from.toLocaleString()} on were checked at `, time(at), ' and are intact. The rest have not been checked again since ', time(earlierAt), '.');
  };
  const check = async (whole) => {
    fill(state, h('p.note', 'Checking the chain…'));
    fill(state, await get('chain', { whole }).then(describe, problem));
  };
  check(false);
  return h('div.row', state, h('button', { onclick: () => check(true) }, 'Check it all again'));
}

export function audit() {
  const text = h('input.grow', { type: 'search', 'aria-label': 'Search', placeholder: 'Payee, memo, URL, id, key or tool' });
  const outcome = h('select', { 'aria-label': 'Outcome', onchange: () => search() }, h('option', { value: '' }, 'Any outcome'), OUTCOMES.map((name) => h('option', name)));
  const [list, end] = [h('ul.card.entries', { hidden: true }), h('div.stack')];
  let latest = null;

  async function search(query = { text: text.value, outcome: outcome.value }, earlier = []) {
    latest = query;
    try {
      const { entries, next } = await get('audit', query);
      if (latest !== query) return;
      const all = [...earlier, ...entries];
      const older = next && h('div.row', h('button', { onclick: () => search({ ...query, before: next }, all) }, 'Look further back'));
      const isFiltered = query.text || query.outcome;
      const none = isFiltered ? empty('No entry matches', next ? 'Only the latest entries have been searched so far.' : 'Try other words, or any outcome.') : empty('The trail is empty', 'Every call adds an entry.');
      show(list, all);
      fill(end, all.length === 0 && none, older);
    } catch (error) {
      fill(end, problem(error));
    }
  }

  search();
  const onsubmit = (event) => {
    event.preventDefault();
    search();
  };
  const form = h('form.row', { role: 'search', onsubmit }, text, outcome, h('button.primary', 'Search'));
  return { nodes: [heading('Audit trail', 'The outcome of every call. A hash links each entry to all earlier ones, so that an edit can be detected.'), chainState(), form, list, end] };
}
