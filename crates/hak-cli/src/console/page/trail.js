// The audit trail, as a live feed and as a search.

import { get } from './api.js';
import { empty, facts, fill, h, heading, json, linked, problem, sync, tag, time, verdictList } from './dom.js';

const OUTCOMES = ['success', 'prepared', 'blocked', 'pending', 'approved', 'denied', 'failed', 'invalid', 'unknown', 'partial', 'replayed', 'resolved', 'already_paid', 'abandoned'];

function row({ entry, summary }) {
  const { verdicts = [], message, params, payer, idempotencyKey } = entry.detail;
  const headline = summary[0] ?? (message?.split('\n')[0] || 'Answered a query.');
  return h(
    'li',
    h(
      'details',
      h(
        'summary',
        tag(entry.outcome),
        h(
          'div.stack.tight',
          h('span', headline),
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
  sync(list, entries, ({ entry }) => entry.sequence, row);
  list.hidden = entries.length === 0;
}

export function activity() {
  const list = h('ul.card.entries', { hidden: true });
  const none = Object.assign(empty('No calls yet', 'Each call appears here as it ends, refusals included.'), { hidden: true });
  let shown = -1;
  const refresh = async ({ entries }) => {
    if (entries === shown) return;
    show(list, (await get('audit')).entries);
    [shown, none.hidden] = [entries, !list.hidden];
  };
  return { nodes: [heading('Activity', 'The latest calls as they happen, with each policy’s verdict.'), list, none], refresh };
}

function chainState() {
  const state = h('div.grow', { role: 'status' });
  const describe = ({ intact, entries, problem: broken }) =>
    intact
      ? h('p.note.good', `The chain is intact: ${entries.toLocaleString()} ${entries === 1 ? 'entry' : 'entries'}.`)
      : h('p.note.bad', `The chain is broken. ${broken}`);
  const check = async (whole) => {
    fill(state, h('p.note', 'Checking the chain…'));
    fill(state, await get('chain', { whole }).then(describe, problem));
  };
  check(false);
  return h('div.row', state, h('button', { onclick: () => check(true) }, 'Check it all again'));
}

export function audit() {
  const text = h('input.grow', { type: 'search', 'aria-label': 'Search', placeholder: 'Transaction id, account, tool or words' });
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
      const none = isFiltered ? empty('No entry matches', next ? 'That is among the latest entries.' : 'Try other words, or any outcome.') : empty('The trail is empty', 'Every call adds an entry.');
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
  return { nodes: [heading('Audit trail', 'Every outcome, each bound by a hash to all before it.'), chainState(), form, list, end] };
}
