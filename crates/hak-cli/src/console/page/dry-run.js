// A form, made from a tool's schema, that shows what a call would do.

import { get, post } from './api.js';
import { fill, h, heading, json, linked, problem, tone, verdictList } from './dom.js';

const DECISIONS = { allow: 'It would be allowed', ask: 'It would wait for your approval', block: 'It would be blocked' };

function blank({ type, items, properties = {}, required = Object.keys(properties) }) {
  if (type === 'array') return [blank(items ?? {})];
  return type === 'object' ? Object.fromEntries(required.map((name) => [name, blank(properties[name])])) : '';
}

// Every value is sent as the text that was typed. The kit reads it by the schema, so amounts stay exact.
function field(name, schema, isRequired) {
  const choices = schema.type === 'boolean' ? [true, false] : schema.enum;
  const attributes = { name, required: isRequired, spellcheck: 'false', autocomplete: 'off' };
  let control = h('input', attributes);
  if (choices) control = h('select', attributes, ['', ...choices].map((choice) => h('option', String(choice))));
  if (['array', 'object'].includes(schema.type)) {
    const example = JSON.stringify(blank(schema));
    control = h('textarea', { ...attributes, rows: 3, placeholder: example }, isRequired && example);
  }
  return h('label', h('strong', name), control, h('small', schema.description));
}

function fields({ description, schema: { properties = {}, required = [] } }) {
  const names = Object.keys(properties).filter((name) => name !== 'idempotencyKey');
  const [needed, optional] = [true, false].map((is) => names.filter((name) => required.includes(name) === is).map((name) => field(name, properties[name], is)));
  const more = h('details', { open: needed.length === 0 }, h('summary.faint', 'Optional parameters'), h('div.stack', optional));
  return [h('p.faint', description), needed, optional.length > 0 && more];
}

function report({ raw, humanMessage }) {
  return h(
    'section.card.stack',
    h('h2.lead', raw.repeats ? 'It repeats an earlier call' : (DECISIONS[raw.decision] ?? 'It would not run')),
    h(`p.note.${tone(raw.repeats ? 'ask' : (raw.decision ?? 'error'))}`, linked(humanMessage)),
    raw.verdicts?.length > 0 && verdictList(raw.verdicts.map(({ policy, verdict }) => ({ policy, verdict }))),
    raw.effects && h('details', h('summary.faint', 'Everything that the call would do, as JSON'), json(raw.effects)),
  );
}

export function dryRun({ agents, revision }) {
  const [inputs, result] = [h('div.stack'), h('div.stack', { role: 'status' })];
  let tools = [];
  // A verdict is for the form as it was sent, so any change takes it away, even before it has come.
  let tried = null;
  const clear = () => (tried = void fill(result));
  const choose = () => {
    fill(inputs, tools.filter(({ method }) => method === tool.value).map(fields));
    clear();
  };
  const load = async () => {
    tools = await get(`tools/${encodeURIComponent(agent.value)}`).catch((error) => (fill(result, problem(error)), []));
    const options = (plugin) => tools.filter((one) => one.plugin === plugin).map(({ method }) => h('option', method));
    const chosen = tool.value;
    fill(tool, [...new Set(tools.map(({ plugin }) => plugin))].map((label) => h('optgroup', { label }, options(label))));
    if (tools.some(({ method }) => method === chosen)) tool.value = chosen;
    else choose();
  };
  const tool = h('select', { onchange: choose });
  const agent = h('select', { onchange: () => (clear(), load()) }, agents.map((name) => h('option', name)));
  const onsubmit = async (event) => {
    event.preventDefault();
    const params = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value !== ''));
    tried = params;
    const verdict = await post(['dry-run', agent.value, tool.value], JSON.stringify(params)).then(report, problem);
    if (tried !== params) return;
    fill(result, verdict);
    result.scrollIntoView({ block: 'nearest' });
  };

  load();
  const choice = h('div.row', agents.length > 1 && h('label.grow', h('strong', 'Agent'), agent), h('label.grow', h('strong', 'Tool'), tool));
  const form = h('form.card.stack', { onsubmit, oninput: clear }, choice, inputs, h('div.row.actions', h('button.primary', 'Try it')));
  // A verdict of the earlier policies no longer holds.
  const refresh = (overview) => {
    if (overview.revision === revision) return;
    ({ revision } = overview);
    clear();
    load();
  };
  return { refresh, nodes: [heading('Dry run', 'See what a call would give away and what each policy says. Nothing is signed or counted.'), form, result] };
}
