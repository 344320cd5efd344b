// The frame of the page: who is signed in, the network, and which view is shown.

import { Unauthorized, forgetToken, get, hasToken, post, useToken } from './api.js';
import { approvals } from './approvals.js';
import { budgets } from './budgets.js';
import { fill, h, linkTo, linked } from './dom.js';
import { dryRun } from './dry-run.js';
import { showPause } from './pause.js';
import { policies } from './policies.js';
import { signInForm } from './sign-in.js';
import { statement } from './statement.js';
import { activity, audit } from './trail.js';

const POLL_MS = 1000;
// A view gives its `nodes`, and may give a `refresh` to call with each new overview.
const VIEWS = new Map(Object.entries({ approvals, budgets, activity, statement, audit, policies, 'dry-run': dryRun }));
const [main, nav, offline, footer] = ['main', 'nav', '#offline', '#person'].map((selector) => document.querySelector(selector));

let overview = null;
let view = null;
// Of the console that this tab last had an answer from. It outlasts a reload.
const INSTANCE = 'hak console instance';

function showFrame() {
  const { network, isPublic, account, approvals: waiting, person, instance } = overview;
  sessionStorage.setItem(INSTANCE, instance);
  showPause(overview);
  if (footer.hidden && person) fill(footer, h('span.grow', `Signed in as ${person}.`), h('button', { onclick: signOut }, 'Sign out')).hidden = false;
  if (isPublic) linkTo(network, overview.tokens);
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

async function askToSignIn() {
  const hadVisit = Boolean(overview);
  forgetToken();
  [overview, view, nav.hidden, footer.hidden] = [null, null, true, true];
  showPause(null);
  if (main.querySelector('input[type=password]')) return;
  const { asksName, instance } = await get('door');
  const hasRestarted = ![null, instance].includes(sessionStorage.getItem(INSTANCE));
  const again = asksName ? 'Sign in again. Approvals that were not yet used must be given again.' : 'It has a new token. Open the link that it printed when it restarted.';
  const why = hasRestarted ? `The console restarted. ${again}` : hadVisit && 'You have been signed out.';
  fill(main, signInForm(asksName, why, () => poll().then(() => Boolean(overview))));
  main.querySelector('input').focus();
}

async function signOut() {
  await post(['sign-out']).catch(() => undefined);
  await askToSignIn();
}

async function refresh() {
  if (!hasToken()) return askToSignIn();
  try {
    overview = await get('overview');
    showFrame();
    if (!view) showView();
    await view.refresh?.(overview);
  } catch (error) {
    if (!(error instanceof Unauthorized)) throw error;
    await askToSignIn();
  }
}

async function poll() {
  const problem = await refresh().then(
    () => overview?.problem,
    (error) => error.message,
  );
  fill(offline, problem).hidden = !problem;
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

addEventListener('changed', poll);

takeTokenFromLink();
for (;;) {
  await poll();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
