// A period's statement, saved as CSV. Its totals are shown as the exact text that the server sent.

import { get } from './api.js';
import { fill, h, heading, linked, problem } from './dom.js';

const FIGURES = { opening: 'Opening', received: 'In', paid: 'Out', fees: 'Fees', closing: 'Closing' };

const isoDate = (date) => [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => String(part).padStart(2, '0')).join('-');

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: 'text/csv;charset=utf-8' }));
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function totals(summary) {
  const id = summary.asset === 'HBAR' ? 'HBAR' : linked(`token ${summary.asset}`);
  const figures = Object.entries(FIGURES).map(([key, name]) => h('div', h('dt', name), h('dd', summary[key])));
  return h('article.card.stack', h('h2', summary.assetName ? [summary.assetName, ' (', id, ')'] : id), h('dl.figures', figures));
}

function outcome({ period, rows, assets, warnings, differences }) {
  const saved = `${rows.toLocaleString()} ${rows === 1 ? 'row' : 'rows'}, ${period}.`;
  return [
    differences.length ? h('p.note.bad', [saved, ...differences].join('\n')) : h('p.note.good', `${saved} Each asset adds up to the mirror node’s closing balance.`),
    warnings.map((warning) => h('p.note.warn', warning)),
    assets.map(totals),
  ];
}

export function statement() {
  const [today, { timeZone }] = [new Date(), Intl.DateTimeFormat().resolvedOptions()];
  const from = h('input', { type: 'date', value: isoDate(new Date(today.getFullYear(), today.getMonth(), 1)) });
  const to = h('input', { type: 'date', value: isoDate(today) });
  const zone = h('input', { value: timeZone, autocapitalize: 'off', spellcheck: 'false' });
  const [button, result] = [h('button.primary', 'Download CSV'), h('div.stack', { role: 'status' })];

  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    fill(result, h('p.note', 'Reading the mirror node…'));
    try {
      const answer = await get('statement', { from: from.value, to: to.value, timeZone: zone.value });
      save(answer.name, answer.csv);
      fill(result, outcome(answer));
    } catch (error) {
      fill(result, problem(error));
    }
    button.disabled = false;
  }

  const fields = h('div.row', h('label.grow', 'First day', from), h('label.grow', 'Last day', to), h('label.grow', 'Time zone', zone));
  const form = h('form.card.stack', { onsubmit }, fields, h('div.row', button));
  return { nodes: [heading('Statement', 'Every movement in and out, checked against the mirror node’s balances.'), form, result] };
}
