// The frame of the page: the token, the network, and which view is shown.

import { Unauthorized, get, useToken } from './api.js';
import { approvals } from './approvals.js';
import { budgets } from './budgets.js';
import { fill, h, heading, linkTo, linked } from './dom.js';
import { dryRun } from './dry-run.js';
import { policies } from './policies.js';
import { activity, audit } from './trail.js';

const POLL_MS = 1000;
// A view gives its `nodes`, and may give a `refresh` to call with each new overview.
const VIEWS = new Map(Object.entries({ approvals, budgets, activity, audit, policies, 'dry-run': dryRun }));
const [main, nav, offline] = ['main', 'nav', '#offline'].map((selector) => document.querySelector(selector));

let overview = null;
let view = null;

function showFrame() {
  const { network, isPublic, account, approvals: waiting } = overview;
  if (isPublic) linkTo(network);
  const badge = fill(document.querySelector('#network'), network);
  Object.assign(badge, { hidden: false, className: `network ${network === 'mainnet' ? 'bad' : isPublic ? 'warn' : ''}` });
  const payer = document.querySelector('#account');
  if (account && payer.textContent !== account) fill(payer, linked(account));
  fill(document.querySelector('#waiting'), waiting.length).hidden = waiting.length === 0;
  document.title = `${waiting.length ? `(${waiting.length}) ` : ''}hak console · ${network}`;
  nav.hidden = false;
}

function showView() {
  const name = VIEWS.has(location.hash.slice(1)) ? location.hash.slice(1) : 'approvals';
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? 'page' : null;
  view = VIEWS.get(name)(overview);
  fill(main, view.nodes);
}

function askForToken() {
  [overview, view, nav.hidden] = [null, null, true];
  if (main.querySelector('#token')) return;
  const input = h('input', { id: 'token', type: 'password', required: true, autocomplete: 'current-password' });
  const refusal = h('p.note.bad', { role: 'alert', hidden: true }, 'That is not the console’s token.');
  const onsubmit = async (event) => {
    event.preventDefault();
    useToken(input.value);
    await poll();
    refusal.hidden = false;
  };
  const form = h('form.card.stack', { onsubmit }, h('label', 'Token', input), refusal, h('div.row', h('button.primary', 'Open')));
  fill(main, heading('Sign in', 'Open the link that hak console printed, or enter HAK_CONSOLE_TOKEN.'), form);
  input.focus();
}

async function poll() {
  try {
    overview = await get('overview');
    showFrame();
    if (!view) showView();
    await view.refresh?.(overview);
    fill(offline, overview.problem).hidden = !overview.problem;
  } catch (error) {
    offline.hidden = error instanceof Unauthorized;
    if (offline.hidden) askForToken();
    else fill(offline, error.message);
  }
}

function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token) return;
  useToken(token);
  history.replaceState(null, '', location.pathname);
}

addEventListener('hashchange', () => {
  takeTokenFromLink();
  if (overview) showView();
  main.querySelector('h1')?.focus({ preventScroll: true });
  poll();
});

takeTokenFromLink();
for (;;) {
  await poll();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
