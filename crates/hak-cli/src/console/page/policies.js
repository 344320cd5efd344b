// The policies in plain words.

import { get } from './api.js';
import { empty, fill, h, heading, linked, tag } from './dom.js';

const ACTIONS = { block: 'blocks', ask: 'asks you', log: 'only logs' };

const card = ({ name, description, action, relevantTools }) =>
  h(
    'li.card.stack.tight',
    h('div.row', h('strong.grow', name), tag(action, ACTIONS[action])),
    h('p', linked(description)),
    !relevantTools.includes('*') && h('p.faint', `Applies to ${relevantTools.join(', ')}.`),
  );

function section({ agent, policies: list, gaps }, hasAgents) {
  const none = agent ? h('p.faint', 'It has none of its own.') : empty('No policy is set', 'Run hak init for a hak.toml with safe limits.');
  return h(
    'section.stack',
    hasAgents && h('h2', agent ? `Also for agent ${agent}` : 'For every agent'),
    list.length ? h('ul.stack', list.map(card)) : none,
    gaps.map((gap) => h('p.note.warn', h('strong', 'Left open: '), gap)),
  );
}

export function policies() {
  const sections = h('div.stack');
  let shown = null;
  const refresh = async ({ revision }) => {
    if (revision === shown) return;
    const all = await get('policies');
    shown = revision;
    fill(sections, all.map((one) => section(one, all.length > 1)));
  };
  return { nodes: [heading('Policies', 'They run in this order, and the first block wins. An edit of hak.toml applies to the next call.'), sections], refresh };
}
