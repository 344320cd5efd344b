import { ResponseParserService } from 'hak-agent-kit/parser';

import { connectWallet, post } from './wallet.js';

const $ = (selector) => document.querySelector(selector);
const parser = new ResponseParserService([{ name: 'transfer_hbar_tool' }]);
let wallet;
/** The result whose Effects are on show. */
let shown;

function show(raw) {
  shown = raw;
  $('section').hidden = !raw;
  // Effects can quote the ledger, so they go in as text.
  $('ul').replaceChildren(...(raw?.summary ?? []).map((textContent) => Object.assign(document.createElement('li'), { textContent })));
}

/** Does one thing at a time, and says how it ended. */
async function step(work) {
  const raw = shown;
  show(undefined);
  $('fieldset').disabled = true;
  $('[role=status]').textContent = '';
  $('[role=status]').textContent = await work(raw).catch((error) => error.message);
  $('fieldset').disabled = !wallet;
}

async function prepare(fields) {
  const response = await post('/prepare', { accountId: wallet.accountId, ...fields });
  const [{ parsedData: { raw, humanMessage } }] = parser.parseNewToolMessages(response);
  if (raw.bytes) show(raw);
  return humanMessage;
}

async function sign({ bytes, transactionId }) {
  try {
    return `${await wallet.signAndSubmit(bytes)}: ${transactionId}`;
  } catch (error) {
    // It may have arrived. Preparing it anew would make a second payment.
    return `Look up ${transactionId} before you pay again: ${error.message}`;
  }
}

$('form').addEventListener('submit', (event) => {
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(event.target));
  step(() => prepare(fields));
});
$('form').addEventListener('input', () => show(undefined));
$('#sign').addEventListener('click', () => step(sign));
$('#reject').addEventListener('click', () => step(async () => 'Nothing was signed.'));

step(async () => {
  wallet = await connectWallet();
  $('#account').textContent = wallet.accountId;
  return '';
});
