// Each budget, with its spending over its window. Amounts are shown as the exact text that the
// server sent, and become numbers only to be drawn.

import { get } from './api.js';
import { empty, fill, h, heading, linked, svg, time } from './dom.js';

const REFRESH_MS = 15_000;

const grouped = (amount) => amount.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));

function meter({ limit, spent, held }) {
  const share = (amount) => Math.min(100, (100 * amount) / limit || 0);
  const used = share(Number(spent) + Number(held));
  return svg(
    `svg.meter.${used >= 100 ? 'bad' : used >= 80 ? 'warn' : ''}`,
    { role: 'img', 'aria-label': `${Math.round(used)}% used` },
    svg('rect.held', { width: `${used}%`, height: '100%' }),
    svg('rect', { width: `${share(spent)}%`, height: '100%' }),
  );
}

function chart({ limit, spent, unit }, history) {
  const top = Math.max(limit, spent) || 1;
  const y = (amount) => 100 - (100 * amount) / top;
  const [first, last] = [history[0], history.at(-1)];
  // Each step rises, as it begins, by what was spent during it.
  const steps = history.slice(1).map((point, index) => `V${y(first.spentSince - point.spentSince)}H${(100 * (index + 1)) / (history.length - 1)}`);
  const line = `M0,100${steps.join('')}`;
  return h(
    'div.stack.tight',
    h('div.axis', h('span', top > limit ? `${grouped(spent)} ${unit}; the dashes are the limit of ${grouped(limit)}` : `Limit: ${grouped(limit)} ${unit}`)),
    svg(
      'svg.chart',
      { viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': `Spending over time, rising to ${spent} ${unit}` },
      svg('path.area', { d: `${line}V100Z` }),
      svg('path.limit', { d: `M0,${y(limit)}H100` }),
      svg('path', { d: line }),
    ),
    h('div.axis', h('span', '0 · ', time(first.at)), time(last.at)),
  );
}

/** A limit on every token that is not listed has no one figure. */
const ofAnyToken = (agent, { name, description }) =>
  h('article.card.stack', h('div.row', h('h2.grow', 'Any other token'), h('span.faint', name, agent && ` · agent ${agent}`)), h('p', linked(description)), h('p.faint', 'Each token is counted separately. To see a token’s figures here, list it in hak.toml.'));

const raised = ({ raisedUntil, usualLimit }) => raisedUntil && h('p.faint', usualLimit ? `Raised from ${grouped(usualLimit)} until ` : 'Raised until ', new Date(raisedUntil).toLocaleString());

/** The recipients of a limit for each, the fullest first. */
function ofEach({ limit, remaining, recipients, recipientCount }) {
  const row = (it) =>
    h(
      'div.stack.tight',
      h('div.row', h('span.grow', ...(it.name ? [it.name, ' (', linked(it.recipient), ')'] : [linked(it.recipient)])), h('span', `${grouped(it.remaining)} of ${grouped(it.limit)} remaining`)),
      meter(it),
      it.limit !== limit && raised(it),
    );
  const more = recipientCount - recipients.length;
  return [
    h('p', `A recipient who has not been paid in this period may get ${grouped(remaining)}.`),
    ...recipients.map(row),
    more > 0 && h('p.faint', `${grouped(String(more))} more have been paid no more than these.`),
  ];
}

function card({ agent, budget, history, description, anyToken }) {
  if (anyToken) return ofAnyToken(agent, anyToken);
  const figure = (name, amount) => h('div', h('dt', name), h('dd', grouped(amount)));
  const unit = /^\d+\.\d+\.\d+$/.test(budget.unit) ? linked(budget.tokenName ? `${budget.tokenName} (${budget.unit})` : `token ${budget.unit}`) : budget.unit;
  const title = h('div.row', h('h2.grow', unit, budget.recipients && ' to each recipient', ` per ${budget.per}`), h('span.faint', budget.policy, agent && ` · agent ${agent}`));
  if (budget.recipients) return h('article.card.stack', title, raised(budget), ...ofEach(budget));
  return h(
    'article.card.stack',
    title,
    raised(budget),
    h('dl.figures', figure('Remaining', budget.remaining), figure('Spent', budget.spent), figure('Held', budget.held)),
    meter(budget),
    budget.unit === 'HBAR' && description?.includes(' USD') && h('p.faint', description, ' Dollars are shown as HBAR, at the network’s present rate.'),
    chart(budget, history),
  );
}

export function budgets() {
  const list = h('div.stack');
  let shown = { entries: -1, at: 0 };
  const refresh = async ({ entries, revision }) => {
    if (entries === shown.entries && revision === shown.revision && Date.now() - shown.at < REFRESH_MS) return;
    const all = await get('budgets');
    shown = { entries, revision, at: Date.now() };
    fill(list, all.length ? all.map(card) : empty('No budget is set', 'Add a policy of type "budget" to hak.toml to limit spending over time.'));
  };
  return { nodes: [heading('Budgets', '“Held” is the amount reserved for transactions whose outcome or exact fee is not yet known.'), list], refresh };
}
