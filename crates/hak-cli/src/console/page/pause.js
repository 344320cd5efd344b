// The emergency stop. Pausing takes one tap; resuming asks first, so that a double tap cannot undo it.

import { post } from './api.js';
import { fill, h, time } from './dom.js';

const button = document.querySelector('#pause');
const banner = document.querySelector('#paused');
const resume = h('button', 'Resume');
let shown;

async function send(order) {
  button.disabled = resume.disabled = true;
  await post([order]).catch((error) => alert(`Could not ${order}: ${error.message}`));
  resume.disabled = false;
  dispatchEvent(new Event('changed'));
}

button.addEventListener('click', () => send('pause'));
resume.addEventListener('click', () => confirm('Allow signing again?') && send('resume'));

/** With no overview, nobody is signed in. */
export function showPause(overview) {
  const { pause, person } = overview ?? {};
  [button.hidden, button.disabled, banner.hidden] = [!overview, Boolean(pause), !pause];
  fill(button, pause ? 'Paused' : 'Pause');
  if (pause?.since === shown) return;
  shown = pause?.since;
  if (!pause) return;
  const mayResume = !person || person === 'owner';
  const words = [h('strong', 'All signing is paused'), ' since ', time(pause.since), ', by ', h('bdi', pause.by), '. ', h('bdi', pause.reason), !mayResume && ' Only the owner can resume.'];
  fill(banner, h('p.grow', words), mayResume && resume);
}
