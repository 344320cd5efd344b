// The emergency stop. Pausing takes one tap; resuming asks first, so that a double tap cannot undo it.

import { post } from './api.js';
import { fill, h, sync, time } from './dom.js';

const button = document.querySelector('#pause');
const banner = document.querySelector('#paused');
const contracts = document.querySelector('#paused-contracts');
const resume = h('button', 'Resume');
let shown;

async function send(order, ...what) {
  button.disabled = resume.disabled = true;
  await post([order, ...what]).catch((error) => alert(`Could not ${order}: ${error.message}`));
  resume.disabled = false;
  dispatchEvent(new Event('changed'));
}

button.addEventListener('click', () => send('pause'));
resume.addEventListener('click', () => confirm('Allow signing again?') && send('resume'));

function contractRow({ contractId, since, reason }, mayResume) {
  const onclick = () => confirm(`Allow calls to contract ${contractId} again?`) && send('resume', contractId);
  const words = [h('strong', `Contract ${contractId} is paused`), ' since ', time(since), '. ', h('bdi', reason), ' It keeps its allowances, and ', h('code', 'hak doctor'), ' gives the commands that revoke them.', !mayResume && ' Only the owner can resume it.'];
  return h('div.row', h('p.grow', words), mayResume && h('button', { onclick }, 'Resume contract'));
}

/** With no overview, nobody is signed in. */
export function showPause(overview) {
  const { pause, person, pausedContracts = [] } = overview ?? {};
  const mayResume = !person || person === 'owner';
  sync(contracts, pausedContracts, (it) => `${it.contractId} ${it.transactionId}`, (it) => contractRow(it, mayResume));
  [button.hidden, button.disabled, banner.hidden] = [!overview, Boolean(pause), !pause];
  fill(button, pause ? 'Paused' : 'Pause');
  if (pause?.since === shown) return;
  shown = pause?.since;
  if (!pause) return;
  const words = [h('strong', 'All signing is paused'), ' since ', time(pause.since), ', by ', h('bdi', pause.by), '. ', h('bdi', pause.reason), !mayResume && ' Only the owner can resume.'];
  fill(banner, h('p.grow', words), mayResume && resume);
}
