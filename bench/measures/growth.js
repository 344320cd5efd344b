// How `hak pay` and `hak statement` grow from 1,000 rows to 10,000.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';

import { comparison, row } from '../report.js';
import { nextTransfer } from '../sandbox.js';

const SIZES = { large: 10_000, small: 1000 };
const CENTS = 1250;
const BUDGET = { policy: [{ type: 'budget', limits: { '*': 'unlimited' }, fees: '1000000', per: '24h' }] };

/**
 * Runs `hak`, which must exit 0. GNU time gives the peak memory.
 * @param {import('../child.js').Launch} launch
 * @param {string[]} args
 */
async function timed({ command, cwd, env }, ...args) {
  const start = performance.now();
  const { stdout, stderr } = await promisify(execFile)('/usr/bin/time', ['-f', '%M', command, ...args], { cwd, env, maxBuffer: 1 << 28 });
  return { stdout, seconds: (performance.now() - start) / 1000, mebibytes: Number(stderr.trim().split('\n').at(-1)) / 1024 };
}

/** @param {[measure: string, key: string][]} further */
function growth(samples, ...further) {
  const measures = [['Time, seconds', 'seconds'], ['Peak memory, MiB', 'mebibytes'], ...further];
  const rows = measures.map(([measure, key]) => row(measure, samples, (it) => it[key], { better: 'higher', ceiling: 12 }));
  return comparison(rows, ['10,000 rows', '1,000 rows'], 'Times as much');
}

/**
 * Pays a token to as many accounts as there are rows. Each run has a store of its own.
 * @param {import('../harness.js').Harness} harness
 */
export async function payroll(harness) {
  const sandbox = await harness.sandbox();
  const [payer] = sandbox.accounts;
  const kit = (file) => harness.kits(sandbox, payer, { file }).ours.server;
  const dollar = { tokenName: 'Dollar', tokenSymbol: 'USD', decimals: 2, initialSupply: 1e12, supplyType: 'infinite' };
  const { tokenId } = JSON.parse((await timed(kit(), 'call', 'create_fungible_token', JSON.stringify(dollar), '--json')).stdout).raw;

  const lines = [];
  while (lines.length < SIZES.large) lines.push(`${(await sandbox.control('POST', 'accounts', { tinybars: 0 })).accountId};12,50\r\n`);
  const held = async () => (await sandbox.list(`accounts/${payer.accountId}/tokens?token.id=${tokenId}`, 'tokens'))[0].balance;
  const requests = async () => (await sandbox.control('GET', 'stats')).mirrorRequests;

  const samples = await harness.alternate(SIZES, async (rows) => {
    const launch = kit(BUDGET);
    writeFileSync(path.join(launch.cwd, 'payroll.csv'), `Payee;Amount\r\n${lines.slice(0, rows).join('')}`);
    const [balance, asked] = [await held(), await requests()];
    const taken = await timed(launch, 'pay', 'payroll.csv', '--asset', tokenId);
    const perPayee = ((await requests()) - asked) / rows;
    assert.equal(balance - (await held()), rows * CENTS);
    return { ...taken, perPayee };
  });
  return { payroll: growth(samples, ["Mirror node requests for each payee, the budget's included", 'perPayee']) };
}

/**
 * Each row is a payment with its own call in the journal. The command exits 0 only if the rows add up to the mirror node's balance.
 * @param {import('../harness.js').Harness} harness
 */
export async function statement(harness) {
  const sandbox = await harness.sandbox();
  const [large, small] = sandbox.accounts.slice(0, 2).map((account) => harness.kits(sandbox, account).ours.server);
  const sides = { large, small };
  for (const [size, payments] of Object.entries(SIZES)) {
    const server = await harness.serve(sides[size]);
    await server.repeat(nextTransfer, 64, (begun) => begun < payments);
    await server.stop();
  }
  const samples = await harness.alternate(sides, async (launch, size) => {
    const { stdout, ...taken } = await timed(launch, 'statement', '--format', 'csv');
    assert.equal(stdout.split('"kit"').length - 1, SIZES[size]);
    return taken;
  });
  return { statement: growth(samples) };
}
