// A folder that a release sealed opens whole. See crates/hak-cli/tests/released/README.md.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { Hak, pay as payment } from './hak.js';

const [OWNER, ANA] = ['not a real passphrase: owner', 'not a real passphrase: ana'];
const [STORE, APPROVAL] = ['home/local/hak.sqlite', '663fd586edf343cf264a43ad3'];
const AUDIT_HEAD = '8:751d9c5356d7afbaa649edd9a22e814255c5b9f04dad950a5c1cf2c95b71a12d';
const PAID = [
  ['rent', 25, '0.0.1002@1798789607.788149282'],
  ['water', 7, '0.0.1002@1798789610.236251176'],
  ['power', 3, '0.0.1002@1798789611.236478432'],
];

// `hak.key` holds HAK_HOME as an absolute path. On Linux, this one leads into whichever copy `hak` runs in.
const HAK_HOME = '/proc/self/cwd/home';
const onLinux = { skip: process.platform !== 'linux' };

function release(t) {
  const hak = new Hak(t, '', { HAK_HOME });
  hak.passphrase = OWNER;
  cpSync(new URL('../../crates/hak-cli/tests/released/sealed-1', import.meta.url), hak.options.cwd, { recursive: true });
  return hak;
}

/** Replaces bytes in the store's file with as many others. */
function editStore(hak, from, to) {
  const store = readFileSync(path.join(hak.options.cwd, STORE), 'latin1');
  hak.write(STORE, Buffer.from(store.replaceAll(from, to), 'latin1'));
}

const answering = (hak, args, ...answers) => hak.talk([...args, '--passphrase-stdin', '--json'], answers);

async function pay(hak, amount, idempotencyKey) {
  const call = payment(amount, { idempotencyKey });
  return JSON.parse((await hak.talk(['call', call.name, JSON.stringify(call.arguments), '--json'], [])).stdout).raw;
}

async function opensWhole(hak, guard) {
  assert.deepEqual([guard.account, guard.appliedAt.slice(0, 19), guard.approvers, guard.paused], ['0.0.1002', '2027-01-01T07:47:01', ['ana'], null]);
  assert.deepEqual(guard.policies.map(({ name, action, approvers }) => [name, action, approvers]), [['budget', 'block', undefined], ['max_amount', 'ask', ['ana']]]);
  const budget = () => hak.run('budget').map(({ limit, spent, held }) => [limit, spent, held]);
  assert.deepEqual(budget(), [['500', '35', '0'], ['1000', '0.00249999', '0']]);

  assert.equal(hak.run('audit', 'verify', '--head', AUDIT_HEAD).intact, true);
  const outcomes = hak.run('audit', 'list').map(({ outcome }) => outcome);
  assert.deepEqual(outcomes.slice(0, 8), ['success', 'sealed', 'approver_added', 'success', 'applied', 'success', 'blocked', 'pending']);

  for (const [key, amount, transactionId] of PAID) {
    const repeat = await pay(hak, amount, key);
    assert.deepEqual([repeat.status, repeat.replayed, repeat.transactionId], ['SUCCESS', true, transactionId], key);
  }
  assert.equal((await pay(hak, 60, 'roof')).approvalId, APPROVAL);
  // The budget as it was before `hak apply` has room for this.
  assert.equal((await pay(hak, 466, 'too much')).errorCode, 'POLICY_BLOCKED');
  assert.equal(hak.received(), 35);

  assert.deepEqual(hak.run('approvals', 'list').map(({ id }) => id), [APPROVAL]);
  const approve = (passphrase) => answering(hak, ['approvals', 'approve', APPROVAL, '--by', 'ana'], passphrase);
  assert.match((await approve('not the passphrase of ana')).stderr, /wrong passphrase/);
  assert.equal(hak.received(), 35);
  const approved = await approve(ANA);
  assert.equal(approved.code, 0, approved.stderr);
  assert.equal((await pay(hak, 60, 'roof')).status, 'SUCCESS');
  assert.deepEqual([hak.received(), budget()[0]], [95, ['500', '95', '0']]);
  assert.equal(hak.run('audit', 'verify', '--head', AUDIT_HEAD).intact, true);
}

test('a sealed folder of format 1 opens whole, whatever its hak.toml now says', onLinux, async (t) => {
  const hak = release(t);
  hak.write('hak.toml', '');
  await opensWhole(hak, await hak.guard());
});

test('without its hak.key, it is restored whole from the key and the store', onLinux, async (t) => {
  const hak = release(t);
  rmSync(path.join(hak.options.cwd, 'hak.key'));
  const key = createHash('sha256').update('hak sandbox account 1002').digest('hex');
  const restored = await answering(hak, ['key', 'restore'], key, OWNER);
  assert.equal(restored.code, 0, restored.stderr);
  await opensWhole(hak, await hak.guard());
});

test('without its store, the guard finds its payments on the ledger', onLinux, async (t) => {
  const hak = release(t);
  rmSync(path.join(hak.options.cwd, STORE));
  assert.deepEqual((await hak.guard()).approvers, ['ana']);
  assert.equal((await pay(hak, 7, 'water')).errorCode, 'PAUSED');
  assert.deepEqual([hak.received(), hak.run('budget')[0].spent], [35, '35']);
});

test('an edited call in its store fails its MAC, and is not paid again', onLinux, async (t) => {
  const hak = release(t);
  editStore(hak, '"amount":2500000000', '"amount":1500000000');
  await hak.guard();
  assert.match((await pay(hak, 25, 'rent')).error, /is not as this guard wrote it/);
  assert.equal(hak.received(), 35);
});

test("a rewritten audit trail differs from the guard's note of it, and pauses signing", onLinux, async (t) => {
  const hak = release(t);
  // The last entry's hash, except in the note, where it follows a space.
  editStore(hak, /(?<! )751d9c53/g, '00000000');
  // A guard checks the trail before it stops.
  const guard = await hak.guard();
  guard.process.kill();
  await guard.closed;
  assert.match(JSON.stringify((await hak.guard()).paused), /entry 8 of the audit trail/);
  assert.deepEqual([(await pay(hak, 1, 'new')).errorCode, hak.received()], ['PAUSED', 35]);
});
