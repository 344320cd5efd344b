// Which lines the check of the public surface lets go.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';

import { RELEASE, judge, manualAt } from '../../api/removals.js';

const root = new URL('../../', import.meta.url);
const manual = `
Run \`hak call --dry-run\`, or \`hak audit list --limit 5\`. \`GET /health\` answers. Set \`expire_after\` under \`[approvals]\`.
\`transfer_hbar_tool\` takes \`transactionMemo\`, and gives \`approvalId\`.
let kit = Toolkit::builder(network).build()?; kit.budgets().await?[0].remaining;
new HederaAgentAPI(client).shutdown();
`;
const SHOWN = [
  ['rust', 'pub fn hak_core::Toolkit::builder(hak_core::Network) -> hak_core::ToolkitBuilder', '`Toolkit::builder`'],
  ['rust', 'pub hak_core::Budget::remaining: hak_core::Amount', '`remaining`'],
  ['rust', 'impl<T: core::marker::Send> core::marker::Send for hak_core::Toolkit<T>', '`Toolkit`'],
  ['typescript', '. HederaAgentAPI: shutdown(): Promise<void>;', '`api.shutdown()`'],
  ['flags', 'hak call --dry-run', '`hak call --dry-run`'],
  ['config', 'hak.toml.approvals.expire_after', '`expire_after = "1h"`'],
  ['tools', 'transfer_hbar_tool.transactionMemo', '`transactionMemo`'],
  ['results', 'pending.raw.approvalId', '`raw.approvalId`'],
  ['routes', 'mcp GET /health', '`GET /health`'],
];
const verdict = (surface, line, changelog = '', present = []) => judge(surface, line, { present, manual, changelog });

test('a line that the manual showed goes only with its upgrade step', () => {
  for (const [surface, line, name] of SHOWN) {
    assert.ok(verdict(surface, line, '- `other` is gone; the builder, remaining and shutdown stay.').missing, line);
    assert.match(verdict(surface, line, `# Changelog\n\n- ${name} is gone. Use the new one.`).allowed, /CHANGELOG/, line);
  }
});

test('a line that the manual never showed may go', () => {
  for (const [surface, line] of [
    ['rust', 'pub fn hak_core::Toolkit::spent_since(&self) -> hak_core::Amount'],
    ['rust', 'pub fn hak_core::Scratch::clone(&self) -> hak_core::Scratch'],
    ['rust', 'pub fn hak_core::Scratch::new() -> Self'],
    ['rust', 'impl core::convert::From<hak_core::Toolkit> for hak_core::Scratch'],
    ['typescript', '. withBytes: export declare function withBytes(json: string): Loose;'],
    ['flags', 'hak call --dry'],
    ['tools', 'transfer_hbar_tool.transfers[].memo'],
  ]) {
    assert.match(verdict(surface, line).allowed, /never showed/, line);
  }
});

test('a step about one name does not excuse its namesake, and one about a type covers its members', () => {
  const [line, present] = ['transfer_hbar_tool.transactionMemo', ['transfer_hbar_tool', 'create_topic_tool.transactionMemo']];
  const elsewhere = '- `delete_topic` has no `transactionMemo`.\n- `transfer_hbar` asks sooner.';
  assert.deepEqual(verdict('tools', line, elsewhere, present).missing, ['transfer_hbar', 'transactionMemo']);
  assert.ok(verdict('tools', line, '- `transfer_hbar_tool` takes `memo`\n  in place of `transactionMemo`.', present).allowed);
  assert.ok(verdict('tools', line, '- `transfer_hbar` is now `pay`.', present.slice(1)).allowed);
});

test('the manual of the last release is read from history, and every listed line can be judged by it', () => {
  const released = manualAt(RELEASE, root);
  const context = { present: [], manual: released, changelog: '' };
  assert.deepEqual(judge('flags', 'hak call --idempotency-key', context).missing, ['--idempotency-key']);
  for (const file of readdirSync(new URL('api', root)).filter((name) => name.endsWith('.txt'))) {
    for (const line of readFileSync(new URL(`api/${file}`, root), 'utf8').trim().split('\n')) {
      const { allowed, missing } = judge(file.replace('.txt', ''), line, context);
      assert.ok(allowed ?? missing.every(Boolean), line);
    }
  }
  assert.throws(() => manualAt('0000000', root), /full clone/);
});
