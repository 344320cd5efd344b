// The form for a name and passphrase, or for the console's token.

import { signIn, useToken } from './api.js';
import { fill, h, heading } from './dom.js';

/** `why` says why someone who was signed in is here again. `enter` tries what they gave, and says whether it let them in. */
export function signInForm(asksName, why, enter) {
  const name = h('input', { id: 'name', required: true, autocomplete: 'username', autocapitalize: 'none', spellcheck: 'false' });
  const secret = h('input', { id: asksName ? 'passphrase' : 'token', type: 'password', required: true, autocomplete: 'current-password' });
  const [refusal, button] = [h('p.note.bad', { role: 'alert', hidden: true }), h('button.primary', asksName ? 'Sign in' : 'Open')];
  const refuse = (message) => (fill(refusal, message).hidden = false);
  const onsubmit = async (event) => {
    event.preventDefault();
    [button.disabled, refusal.hidden] = [true, true];
    try {
      if (asksName) await signIn(name.value, secret.value);
      else useToken(secret.value);
      if (!(await enter())) refuse('That is not the console’s token.');
    } catch (error) {
      refuse(error.message.startsWith('that is the wrong') ? 'The name or the passphrase is wrong.' : error.message);
    }
    button.disabled = false;
  };
  const advice = asksName ? 'Give your own name, or “owner”.' : 'Open the link that hak console printed, or enter HAK_CONSOLE_TOKEN.';
  const fields = asksName ? [h('label', 'Name', name), h('label', 'Passphrase', secret)] : h('label', 'Token', secret);
  return [heading('Sign in', advice), why && h('p.note.warn', { role: 'status' }, why), h('form.card.stack', { onsubmit }, fields, refusal, h('div.row.actions', button))];
}
