// The owner's names for accounts and tokens.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { AllowRecipientsPolicy, BlockRecipientsPolicy, NewPayeesPolicy } from 'hak-agent-kit/policies';
import { testKit } from 'hak-agent-kit/testing';
import { z } from 'zod/v4';

import { ok, paid, pay, plain, refused } from './support.js';

const contacts = { 'Ana María': '0.0.1003', ben: '0.0.1004' };

test('a name works in a call and in a policy', async () => {
  const kit = testKit({ contacts, hooks: [new AllowRecipientsPolicy({ accounts: ['my contacts'] }), new BlockRecipientsPolicy({ accounts: ['BEN'] })] });
  await ok(kit.call('transfer_hbar_tool', pay(2, 'ana maría')));
  assert.match(await refused(kit.call('transfer_hbar_tool', pay(2, 'ben'))), /ben \(0\.0\.1004\)/);
  await refused(kit.call('transfer_hbar_tool', pay(2, '0.0.1005')));
  assert.equal(await paid(kit.sandbox), 2);
  assert.throws(() => testKit({ tokens: { HBAR: '0.0.5' } }), { code: 'INVALID_CONFIG' });
});

test('a first payment to anyone but a contact waits for the owner', async () => {
  const kit = testKit({ contacts, hooks: [new NewPayeesPolicy()] });
  const { raw } = await kit.call('transfer_hbar_tool', pay(2, '0.0.1005'));
  assert.equal(raw.status, 'PENDING_APPROVAL');
  await ok(kit.call('transfer_hbar_tool', pay(2)));
  assert.equal(await paid(kit.sandbox), 2);
});

test('a tool that marks an address gets the id', async () => {
  const parameters = z.object({ to: z.string().meta({ format: 'hak-address' }), note: z.string() });
  const kit = testKit({ contacts, plugins: plain(async (_client, _context, params) => ({ raw: { params }, humanMessage: 'Done.' }), parameters) });
  assert.deepEqual((await ok(kit.call('plain_tool', { to: 'ben', note: 'ben' }))).params, { to: '0.0.1004', note: 'ben' });
});
