// The policies in plain words.

import { get } from './api.js';
import { empty, fill, h, heading, linked, tag } from './dom.js';

const FEW = 6;
const ACTIONS = { block: 'blocks', ask: 'asks you', log: 'only logs' };

const card = ({ name, description, action, relevantTools, approvers = [], quorum = 1 }) =>
  h(
    'li.card.stack.tight',
    h('div.row', h('strong.grow', name), tag(action, ACTIONS[action])),
    h('p', linked(description)),
    (approvers.length > 0 || quorum > 1) && h('p.faint', `It needs ${quorum} ${approvers.length > 0 ? `of ${approvers.join(', ')}` : 'approvers'}.`),
    !relevantTools.includes('*') && h('p.faint', `Applies to ${relevantTools.join(', ')}.`),
  );

/** A policy says the most that could pass. What an agent can do at all depends on its tools. */
function reach(who, canSend) {
  if (canSend.length === 0) return h('p.note.good', `${who} can only read. It has no tool that gives anything away, whatever the policies would allow.`);
  if (canSend.length <= FEW) return h('p.note', `${who} can change the ledger only with ${canSend.join(', ')}.`);
  return h('details', h('summary.faint', `${who} has ${canSend.length} tools that change the ledger`), h('p', canSend.join(', ')));
}

function section({ agent, policies: list, gaps, canSend }, hasAgents) {
  const none = agent ? h('p.faint', 'This agent has no further policies.') : empty('No policy is set', 'Run hak init for a hak.toml with safe limits.');
  return h(
    'section.stack',
    hasAgents && h('h2', agent ? `Also for agent ${agent}` : 'For every agent'),
    reach(agent ? `Agent ${agent}` : hasAgents ? 'An agent with no name' : 'The agent', canSend),
    list.length ? h('ul.stack', list.map(card)) : none,
    canSend.length > 0 && gaps.map((gap) => h('p.note.warn', h('strong', 'Left open: '), gap)),
  );
}

export function policies({ person }) {
  const sections = h('div.stack');
  let shown = null;
  const refresh = async ({ revision }) => {
    if (revision === shown) return;
    const all = await get('policies');
    shown = revision;
    fill(sections, all.map((one) => section(one, all.length > 1)));
  };
  return { nodes: [heading('Policies', `The policies run in this order. The first one that blocks a call stops it. An edit of hak.toml applies ${person ? 'once the owner runs hak apply' : 'to the next call'}.`), sections], refresh };
}
