// Building the page. Every string becomes a text node, so nothing from outside can be markup.

// Characters that are invisible, or that reorder the text round them.
const UNSEEN = /[^\P{Cc}\n]|[\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;
const ID = /(?:\b(token|topic|contract|schedule|file) )?(\d+\.\d+\.\d+(@\d+\.\d+)?)/g;
const TONES = {
  good: ['success', 'allow', 'approved', 'prepared'],
  warn: ['pending', 'pending_approval', 'ask', 'unknown', 'partial', 'undelivered'],
  bad: ['blocked', 'block', 'failed', 'denied', 'error', 'paused', 'contract_paused', 'wrong_passphrase'],
};

let explorer = null;
/** The ids that follow a name, in place of the word "token". */
let tokens = new Set();

/** Links ids to HashScan from now on. */
export function linkTo(network, namedTokens) {
  tokens = new Set(namedTokens);
  explorer = `https://hashscan.io/${network}`;
}

const visible = (text) => text.replace(UNSEEN, (mark) => `\\u${mark.codePointAt(0).toString(16).padStart(4, '0')}`);

/** Replaces the content of `node`. */
export function fill(node, ...children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  node.replaceChildren(...present.map((child) => (child instanceof Node ? child : visible(String(child)))));
  return node;
}

function build(node, classes, content) {
  const [attributes, children] = content[0]?.constructor === Object ? [content[0], content.slice(1)] : [{}, content];
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? '' : value);
  }
  return fill(node, children);
}

/** `h('p.note.warn', { role: 'status' }, 'text', node)`; the attributes are optional. */
export function h(selector, ...content) {
  const [name, ...classes] = selector.split('.');
  return build(document.createElement(name), classes, content);
}

export function svg(selector, ...content) {
  const [name, ...classes] = selector.split('.');
  return build(document.createElementNS('http://www.w3.org/2000/svg', name), classes, content);
}

/** `text`, with its ids as links if the network is a public one. */
export function linked(text) {
  if (!explorer) return text;
  const parts = [];
  let end = 0;
  for (const { 0: whole, 1: kind, 2: id, 3: time, index } of text.matchAll(ID)) {
    const href = `${explorer}/${time ? 'transaction' : (kind ?? (tokens.has(id) ? 'token' : 'account'))}/${id}`;
    parts.push(text.slice(end, index + whole.length - id.length), h('a', { href, target: '_blank', rel: 'noreferrer' }, id));
    end = index + whole.length;
  }
  return [...parts, text.slice(end)];
}

export const tone = (word) => Object.keys(TONES).find((name) => TONES[name].includes(word?.toLowerCase())) ?? '';

export const tag = (word, label = word) => h(`span.tag.${tone(word)}`, label);

export const heading = (title, subtitle) => h('div', h('h1', { tabindex: -1 }, title), h('p.faint', subtitle));

export const empty = (title, advice) => h('div.card.empty', h('h2', title), h('p.faint', advice));

export const problem = (error) => h('p.note.bad', { role: 'alert' }, error.message);

export const json = (value) => h('pre', { tabindex: 0 }, JSON.stringify(value, null, 2));

export const facts = (pairs) => h('dl', Object.entries(pairs).map(([name, value]) => value && [h('dt', name), h('dd', value)]));

export const verdictList = (verdicts) =>
  h('ul.stack.tight', verdicts.map(({ policy, verdict, message }) => h('li', tag(verdict), ' ', h('strong', policy), message && [' ', linked(message)])));

export function time(instant) {
  const options = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' };
  return h('time', { datetime: instant, title: instant }, new Date(instant).toLocaleString(undefined, options));
}

/** Makes `list` show `items`, keeping the nodes that it has, and with them the focus and what is open. */
export function sync(list, items, keyOf, render) {
  const keys = items.map((item) => String(keyOf(item)));
  [...list.children].filter((node) => !keys.includes(node.dataset.key)).forEach((node) => node.remove());
  items.forEach((item, index) => {
    if (list.children[index]?.dataset.key === keys[index]) return;
    const node = render(item);
    node.dataset.key = keys[index];
    list.insertBefore(node, list.children[index] ?? null);
  });
  [...list.children].slice(items.length).forEach((node) => node.remove());
}
