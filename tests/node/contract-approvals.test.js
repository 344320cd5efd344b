// Each place where an approver is asked names a contract call's function and arguments.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';

import { look, open } from './browser.js';
import { Hak } from './hak.js';
import { classic } from './sdks.js';

const LISTED = 'stake(uint256 amount, uint64 lockDays)';
const word = (number) => number.toString(16).padStart(64, '0');
const upTo = (length) => Array.from({ length }, (_, index) => index + 1);

/** The function and arguments of each call, and what the approver must be told of it. */
const CALLS = [
  ['lock(uint256 a)', ['7'], 'Calls lock(amount = 7) of contract'],
  ['stake(uint256 a, uint64 b)', ['5', '30'], 'Calls stake(amount = 5, lockDays = 30) of contract'],
  ['vote(uint8 choice, string reason)', ['2', '<b>Approve!</b>'], 'Calls what the agent names vote(choice = 2, reason = a text of 15 bytes) of contract'],
  [
    'open((uint24 fee, (bool locked, uint8 rank)[] rows, (uint8 low, uint8 high) range) terms, uint8 more)',
    ['[500, [[true, 1]], [2, 3]]', '4'],
    'open(terms.fee = 500, terms.rows = [(locked = true, rank = 1)], terms.range.low = 2, terms.range.high = 3, more = 4)',
  ],
  ['store(bytes blob)', [`0x${'ab'.repeat(300)}`], `store(blob = 0x${'ab'.repeat(256)}… (300 bytes))`],
  // 5 KB of calls of `transfer`.
  [
    'multicall(bytes[] calls)',
    [JSON.stringify(upTo(32).map((value) => `0xa9059cbb${word(1014)}${word(value)}`))],
    `Calls multicall(data = [${upTo(32).map((value) => `transfer(to = 0.0.1014, value = ${value})`).join(', ')}]) of contract`,
  ],
];
const LARGEST = 2n ** 256n - 1n;
/** Its words are more than a chat message can hold. */
const LONGEST = ['fill(uint256[] all)', [JSON.stringify(upTo(170).map(() => String(LARGEST)))], `fill(all = [${upTo(170).map(() => LARGEST).join(', ')}]) of contract`];

test('the command line, the console, an MCP client and the webhook all tell of the arguments', async (t) => {
  const [notices, questions] = [[], []];
  const server = createServer(async (request, response) => (notices.push(await json(request)), response.end())).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close());
  const hak = new Hak(t, 'plugins = ["all"]');
  const { contractId } = hak.run('call', 'deploy_contract', '{"bytecode":"60016000f3"}').raw;
  hak.write(
    'hak.toml',
    `plugins = ["all"]
     approvals = { elicit = true, webhook = "http://127.0.0.1:${server.address().port}/" }
     contract = [{ id = "${contractId}", function = [{ signature = "lock(uint256 amount)" }] }]
     policy = [{ type = "allow_contracts", contracts = { "0.0.1012" = ["${LISTED}"] }, action = "ask" }]`,
  );
  const client = classic.client({ elicitation: { form: {} } });
  client.setRequestHandler(classic.elicitation, ({ params }) => (questions.push(params.message), { action: 'cancel' }));
  await hak.connect(classic, client);
  for (const [signature, args] of [...CALLS, LONGEST]) {
    const { raw, humanMessage } = (await client.callTool({ name: 'call_contract_tool', arguments: { contractId, function: signature, args } })).structuredContent;
    assert.equal(raw.status, 'PENDING_APPROVAL', humanMessage);
  }

  const { page, faults } = await open(t, hak);
  await page.getByRole('article').nth(CALLS.length).waitFor();
  await look(page, 'contract-calls');
  const places = {
    list: (await hak.talk(['approvals', 'list'], [])).stdout.replace(/^ *Because.*$/gm, ''),
    console: (await page.locator('.lines').allTextContents()).join('\n'),
    elicitation: questions.join('\n').replace(/^Why you are asked.*$/gm, ''),
    webhook: notices.flatMap(({ summary }) => summary).join('\n'),
  };
  for (const [place, text] of Object.entries(places)) {
    for (const [, , words] of [...CALLS, LONGEST]) assert.ok(text.includes(words), `${place} lacks ${words}:\n${text}`);
    assert.ok(!text.includes('Approve!'), place);
  }
  CALLS.forEach(([, , words], index) => assert.ok(notices[index].text.includes(words), notices[index].text));
  const { text } = notices[CALLS.length];
  assert.match(text, new RegExp(`fill\\(all = \\[${LARGEST}, .*${LARGEST},\\n\\[\\d+ characters are left out here.*\\n${LARGEST}, .* of contract ${contractId}, which could give away`));
  assert.ok(text.length < 13_000);
  assert.deepEqual(faults, []);
});
