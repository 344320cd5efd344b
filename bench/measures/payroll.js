// `hak pay` of 10,000 rows beside 1,000, in a token and to as many accounts.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';

import { row } from '../report.js';

const SIZES = { ours: 10_000, official: 1000 };
const CENTS = 1250;
const MOST = 12;
const POLICY = '[[policy]]\ntype = "budget"\nlimits = { "*" = "unlimited" }\nfees = "1000000"\nper = "24h"';

const run = ({ cwd, env }, command, args) => promisify(execFile)(command, args, { cwd, env, maxBuffer: 1 << 28 });

export async function payroll(harness, sandbox) {
  const ask = async (route, options) => (await fetch(sandbox.mirrorUrl + route, options)).json();
  const [payer] = sandbox.accounts;
  const kit = (policies) => harness.kits(sandbox, payer, { signs: true, policies }).ours.server;
  const issuer = kit('');
  const dollar = { tokenName: 'Dollar', tokenSymbol: 'USD', decimals: 2, initialSupply: 1e12, supplyType: 'infinite' };
  const { tokenId } = JSON.parse((await run(issuer, issuer.command, ['call', 'create_fungible_token', JSON.stringify(dollar), '--json'])).stdout).raw;

  const lines = [];
  while (lines.length < SIZES.ours) {
    const { accountId } = await ask('/sandbox/v1/accounts', { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"tinybars":0}' });
    lines.push(`${accountId};12,50\r\n`);
  }
  const held = async () => (await ask(`/api/v1/accounts/${payer.accountId}/tokens?token.id=${tokenId}`)).tokens[0].balance;
  const requests = async () => (await ask('/sandbox/v1/stats')).mirrorRequests;

  // Each run has a store of its own, and is held against the ledger. GNU time gives the peak memory.
  const pay = async (rows) => {
    const launch = kit(POLICY);
    writeFileSync(path.join(launch.cwd, 'payroll.csv'), `Payee;Amount\r\n${lines.slice(0, rows).join('')}`);
    const [balance, asked, start] = [await held(), await requests(), performance.now()];
    const { stderr } = await run(launch, '/usr/bin/time', ['-f', '%M', launch.command, 'pay', 'payroll.csv', '--asset', tokenId]);
    const [milliseconds, perPayee] = [performance.now() - start, ((await requests()) - asked) / rows];
    assert.equal(balance - (await held()), rows * CENTS);
    return { milliseconds, perPayee, mebibytes: Number(stderr.trim().split('\n').at(-1)) / 1024 };
  };
  const samples = await harness.alternate(SIZES, pay);
  const grows = (measure, pick) => {
    const taken = row(measure, samples, pick, { better: 'higher' });
    return { ...taken, met: taken.advantage <= MOST };
  };
  return [
    grows('`hak pay`, ms', (it) => it.milliseconds),
    grows('Its peak memory, MiB', (it) => it.mebibytes),
    grows('Its mirror requests for each payee', (it) => it.perPayee),
  ];
}
