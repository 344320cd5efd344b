// Each stated limit, passed by a process that is capped in memory and processor time.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { Hak, command, pay } from '../hak.js';

const CAPS = 'ulimit -d 262144 && ulimit -t 5 && exec "$@"';
const MIB = 1 << 20;
const payees = (count) => Array.from({ length: count }, (_, index) => ({ accountId: `0.0.${2000 + index}`, amount: 1 }));
const nested = (depth, [open, close]) => open.repeat(depth) + close.repeat(depth);

function capped(hak, args, input) {
  const { status, stdout, stderr } = spawnSync('sh', ['-c', CAPS, 'sh', command, ...args], { ...hak.options, input, encoding: 'utf8' });
  return { status, said: stdout + stderr };
}

const CALLS = [
  ['parameters of 100 MiB', 'transfer_hbar', `{"transactionMemo":"${'x'.repeat(100 * MIB)}"}`, /MiB|1048576/],
  ['parameters nested 100,000 deep', 'transfer_hbar', `{"transfers":${nested(100_000, '[]')}}`, /deep|nest|recursion|object/],
  ['an amount with a vast exponent', 'transfer_hbar', pay('1e999999999').arguments, /amount/],
  ['an amount of 500,000 digits', 'transfer_hbar', pay('9'.repeat(500_000)).arguments, /amount/],
  ['an account of 500,000 digits', 'transfer_hbar', pay(1, { sourceAccountId: `0.0.${'9'.repeat(500_000)}` }).arguments, /sourceAccountId/],
  ['a parameter name of 500,000 letters', 'transfer_hbar', pay(1, { ['k'.repeat(500_000)]: 1 }).arguments, /kkk/],
  ['an idempotency key of 201 characters', 'transfer_hbar', pay(1, { idempotencyKey: 'k'.repeat(201) }).arguments, /200/],
  ['a memo of 101 bytes', 'transfer_hbar', pay(1, { transactionMemo: 'm'.repeat(101) }).arguments, /100/],
  ['a transfer to 20,000 payees', 'transfer_hbar', { transfers: payees(20_000) }, /\b(9|10)\b/],
  ['a payroll of 10,001', 'bulk_transfer', { transfers: payees(10_001) }, /10,?000/],
  ['a topic message of 21 chunks', 'submit_topic_message', { topicId: '0.0.5005', message: 'm'.repeat(20 * 1024 + 1) }, /20/],
  ['a contract of 49,153 bytes', 'deploy_contract', { bytecode: '00'.repeat(49_153) }, /49,?152/],
  ['a function nested 9 deep', 'call_contract', { contractId: '0.0.1012', function: `f(bool${'[]'.repeat(9)})` }, /8 levels/],
  ['a function nested 900 deep', 'call_contract', { contractId: '0.0.1012', function: `f(${nested(900, '()')})` }, /not a Solidity signature/],
  ['a function of 4,000,000,000 values', 'call_contract', { contractId: '0.0.1012', function: 'f(uint8[4000000000])', args: ['[]'] }, /values|4,?096/],
];
for (const [name, tool, params, cause] of CALLS) {
  test(`refuses ${name}`, (t) => {
    const { status, said } = capped(new Hak(t), ['call', tool, '-', '--plugins', 'all'], typeof params === 'string' ? params : JSON.stringify(params));
    assert.ok(said.length < 2000, `the refusal has ${said.length} characters`);
    assert.equal(status, 2, said);
    assert.match(said, cause);
  });
}

const FILES = [
  ['hak.toml', 'of 100 MiB', '#'.repeat(100 * MIB), /4 MiB/],
  ['hak.toml', 'nested 100,000 deep', `plugins = ${nested(100_000, '[]')}`, /line 1/],
  ['.env', 'of 100 MiB', '#'.repeat(100 * MIB), /4 MiB/],
];
for (const [file, name, content, cause] of FILES) {
  test(`a ${file} ${name} is refused`, (t) => {
    const hak = new Hak(t);
    writeFileSync(path.join(hak.options.cwd, file), content);
    const { status, said } = capped(hak, ['tools']);
    assert.equal(status, 2, said);
    assert.match(said, cause);
  });
}

test('an MCP message of 300 MiB, or nested 100,000 deep, is dropped and the next is answered', (t) => {
  const lines = ['x'.repeat(300 * MIB), nested(100_000, '[]'), '{"jsonrpc":"2.0","id":7,"method":"ping"}', ''];
  const { status, said } = capped(new Hak(t), ['mcp'], lines.join('\n'));
  assert.equal(status, 0, said);
  assert.match(said, /"id":7,"result"/);
});
