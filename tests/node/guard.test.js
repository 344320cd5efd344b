// A sealed folder as its users meet it: MCP clients, a phone behind a proxy, a webhook, a terminal, systemd and a token.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { createHmac, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

import { look, pay, visit } from './browser.js';
import { Hak, PASSPHRASE, command, pay as payment } from './hak.js';

const LIMITS = '[[policy]]\ntype = "budget"\nlimits = { HBAR = "100" }\nper = "24h"\n[[policy]]\ntype = "max_amount"\nlimits = { HBAR = "50" }\naction = "ask"\n';

async function listen(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => (server.closeAllConnections(), server.close()));
  return server.address().port;
}

test('MCP clients keep their settings, on stdio and over HTTP, across an apply and a restart', async (t) => {
  const hak = new Hak(t, `${LIMITS}[approvals]\nelicit = true`, { HAK_HTTP_TOKEN: 'the-agents-token' });
  const unsealed = hak.run('tools');
  await hak.owner(['key', 'seal']);
  const guard = await hak.guard();
  assert.deepEqual(hak.run('tools'), unsealed);
  const sdk = { StdioClientTransport, StreamableHTTPClientTransport };
  const connect = (how) => hak.connect(sdk, new Client({ name: 'test', version: '1' }, { capabilities: { elicitation: {} } }), how);
  const [stdio, web] = [await connect(), await connect({ url: `${guard.url}/mcp`, headers: { authorization: 'Bearer the-agents-token' } })];
  const status = async (client, amount) => (({ raw }) => raw.errorCode ?? raw.status)((await client.callTool(payment(amount))).structuredContent);
  assert.deepEqual([await status(stdio, 1), await status(web, 2), await status(web, 1), await status(stdio, 60)], ['SUCCESS', 'SUCCESS', 'ALREADY_PAID', 'PENDING_APPROVAL']);
  const many = await Promise.all(Array.from({ length: 30 }, (_, index) => status(stdio, `9.${index + 10}`)));
  assert.ok(many.includes('POLICY_BLOCKED') && hak.received() <= 100 && hak.received() > 80);

  hak.write('hak.toml', 'tools = ["transfer_hbar", "get_hbar_balance_query"]');
  await hak.owner(['apply']);
  for (const client of [stdio, web]) assert.equal((await client.listTools()).tools.length, 2);
  guard.process.kill();
  await guard.closed;
  assert.equal(await status(stdio, 200), 'GUARD_UNAVAILABLE');
  await hak.guard();
  assert.equal(await status(stdio, 200), 'SUCCESS');
});

test('two approvers, one on a phone behind a TLS proxy, release what one cannot', async (t) => {
  const hak = new Hak(t);
  const [key, cert] = ['proxy.key', 'proxy.pem'].map((name) => path.join(hak.options.cwd, name));
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=hak.test', '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const forward = (request, reply) =>
    request.pipe(http.request(new URL(request.url, guard.url), { method: request.method, headers: request.headers }, (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers))).on('error', () => reply.writeHead(502).end()));
  const url = `https://hak.test:${await listen(t, https.createServer({ key: readFileSync(key), cert: readFileSync(cert) }, forward))}/`;
  hak.write('hak.toml', `${LIMITS}approvers = ["ana", "ben"]\nquorum = 2\n[console]\nurl = "${url}"`);
  await hak.owner(['key', 'seal']);
  const guard = await hak.guard();
  for (const name of ['ana', 'ben']) await hak.owner(['approvers', 'add', name], `${name}'s own words`);
  assert.equal(hak.run('console').url, url);
  await pay(hak, 60, { transactionMemo: 'Invoice 42' });

  const signIn = async (page, name, passphrase) => {
    await page.getByLabel('Name').fill(name);
    await page.getByLabel('Passphrase').fill(passphrase);
    await page.getByRole('button', { name: 'Sign in' }).click();
  };
  const [phone, desk] = [await visit(t, url, url, 375), await visit(t, guard.url)];
  await signIn(phone.page, 'Ana', "ben's own words");
  await phone.page.getByText('The name or the passphrase is wrong.').waitFor();
  await signIn(phone.page, 'Ana', "ana's own words");
  await phone.page.getByRole('heading', { name: '60 HBAR in all, to 0.0.1003.' }).waitFor();
  await phone.page.locator('q', { hasText: 'Invoice 42' }).waitFor();
  await phone.page.getByRole('button', { name: 'Approve' }).click();
  await phone.page.getByText('Approved by ana. Nothing is signed yet: it waits for ben.').waitFor();
  assert.deepEqual([hak.received(), await phone.page.getByRole('button', { name: 'Approve' }).isEnabled()], [0, false]);
  assert.equal(await phone.page.evaluate('JSON.stringify([Object.keys(sessionStorage), localStorage.length, document.cookie])'), '[["hak console instance"],0,""]');
  await look(phone.page, 'quorum');

  await signIn(desk.page, 'ben', "ben's own words");
  await desk.page.getByRole('button', { name: 'Approve' }).click();
  await desk.page.getByText(/^Approved and paid/).first().waitFor();
  await phone.page.getByText(/and paid/).first().waitFor();
  const decisions = hak.run('audit', 'list', '--outcome', 'approved').map(({ detail }) => `${detail.by}: ${detail.proof}`);
  assert.deepEqual([hak.received(), decisions], [60, ['ana: their own passphrase, in the console', 'ben: their own passphrase, in the console']]);

  await phone.page.getByRole('button', { name: 'Pause' }).click();
  await phone.page.getByText(/Only the owner can resume/).waitFor();
  assert.equal((await pay(hak, 1)).errorCode, 'PAUSED');
  await hak.owner(['approvers', 'remove', 'ana']);
  await phone.page.getByText('You have been signed out.').waitFor();
  assert.deepEqual([phone.faults, desk.faults], [[], []]);
});

test('the webhook is signed, and is tried again across a restart until it is delivered', async (t) => {
  const [heard, secret] = [[], Buffer.from('a secret of the webhook')];
  let status = 500;
  const port = await listen(t, http.createServer(async (request, reply) => {
    const [body, { 'webhook-id': id, 'webhook-timestamp': at, 'webhook-signature': signature }] = [await text(request), request.headers];
    heard.push({ ...JSON.parse(body), id, status, isSigned: signature === `v1,${createHmac('sha256', secret).update(`${id}.${at}.${body}`).digest('base64')}` });
    reply.writeHead(status).end();
  }));
  const hak = new Hak(t, LIMITS, { HAK_LOG: 'error', HAK_WEBHOOK_URL: `http://127.0.0.1:${port}/hook`, HAK_WEBHOOK_SECRET: `whsec_${secret.toString('base64')}` });
  await hak.owner(['key', 'seal']);
  const guard = await hak.guard();
  const { approvalId } = await pay(hak, 60);
  guard.process.kill('SIGKILL');
  await guard.closed;
  await sleep(7000);

  status = 200;
  await hak.guard();
  for (const amount of [45, 40, 1]) await pay(hak, amount);
  await hak.talk(['pause'], []);
  const delivered = () => heard.filter((it) => it.status === 200);
  while (delivered().length < 3) await sleep(100);
  assert.deepEqual(delivered().map(({ type }) => type).sort(), ['approval.pending', 'budget.low', 'signing.paused']);
  const again = delivered().find(({ type }) => type === 'approval.pending');
  assert.deepEqual([again.id, again.approvalId, again.consoleUrl, heard.every(({ isSigned }) => isSigned)], [heard[0].id, approvalId, `${guard.url}/`, true]);
});

/** Runs a command at a terminal. Each answer is given, or made from what is on the screen, once its question is. */
async function atTerminal(hak, args, answers) {
  const child = spawn('script', ['-qec', `${command} ${args}`, '/dev/null'], { ...hak.options, env: { ...hak.options.env, NO_COLOR: '1', PATH: process.env.PATH } });
  const closed = once(child, 'close');
  let [screen, read] = ['', 0];
  child.stdout.on('data', (data) => (screen += data));
  for (const [question, answer] of answers) {
    while (!screen.slice(read).includes(question) && child.exitCode === null) await sleep(20);
    read = screen.length;
    await sleep(100);
    child.stdin.write(`${typeof answer === 'function' ? answer(screen) : answer}\n`);
  }
  return { code: (await closed)[0], screen };
}

test('at a terminal, no key is sealed or replaced until its owner has a copy', async (t) => {
  const start = [['new passphrase', PASSPHRASE], ['same passphrase again', PASSPHRASE]];
  const withPublicKey = await atTerminal(new Hak(t, LIMITS), 'key seal', start);
  assert.deepEqual([withPublicKey.code, withPublicKey.screen.includes('copy')], [0, false]);

  const hak = new Hak(t);
  const keys = generateKeyPairSync('ed25519', { publicKeyEncoding: { type: 'spki', format: 'der' }, privateKeyEncoding: { type: 'pkcs8', format: 'der' } });
  const { accountId } = hak.run('call', 'create_account', JSON.stringify({ publicKey: keys.publicKey.toString('hex'), initialBalance: 1000 })).raw;
  hak.write('.env', `HEDERA_NETWORK=sandbox\nHEDERA_ACCOUNT_ID=${accountId}\nHEDERA_PRIVATE_KEY=${keys.privateKey.toString('hex')}\n`);
  hak.write('hak.toml', LIMITS);
  const gaveUp = await atTerminal(hak, 'key seal', [...start, ['such a copy', 'no'], ['last 6', 'no idea']]);
  assert.deepEqual([gaveUp.code, existsSync(path.join(hak.options.cwd, 'hak.key')), gaveUp.screen.includes('horse')], [1, false, false]);
  assert.equal((await atTerminal(hak, 'key seal', [...start, ['such a copy', 'yes']])).code, 0);

  const shown = (screen) => screen.match(/30[0-9a-f]{90,}/)[0];
  const rotated = await atTerminal(hak, 'key rotate', [['passphrase', PASSPHRASE], ['last 6', (screen) => shown(screen).slice(-6)]]);
  assert.deepEqual([rotated.code, (await hak.owner(['key', 'export'])).privateKey], [0, shown(rotated.screen)]);

  hak.write('hak.toml', '');
  const declined = await atTerminal(hak, 'apply', [['passphrase', PASSPHRASE], ['in force?', 'no']]);
  assert.match(declined.screen, /- type = "budget"/);
  await hak.guard();
  assert.deepEqual([(await pay(hak, 500)).errorCode, (await pay(hak, 5)).status, hak.received()], ['POLICY_BLOCKED', 'SUCCESS', 5]);
});

test('systemd accepts the unit, and its command starts the guard from a credential', async (t) => {
  const hak = new Hak(t);
  const folder = path.join(hak.options.cwd, '100% $mine');
  const config = ['--config', path.join(folder, 'hak.toml')];
  hak.run('init', '--service', ...config);
  appendFileSync(config[1], '\n[contacts]\nana = "0.0.1003"\n');
  await hak.owner(['key', 'seal', ...config]);
  const unit = path.join(folder, 'hak.service');
  const analyse = (...args) => execFileSync('systemd-analyze', [...args, unit], { encoding: 'utf8', stdio: 'pipe' });
  assert.equal(analyse('verify', '--recursive-errors=no'), '');
  analyse('security', '--offline=true', '--threshold=20');

  hak.write('passphrase', PASSPHRASE);
  const line = readFileSync(unit, 'utf8').match(/^ExecStart=(.*)/m)[1].replaceAll('$$', '$').replaceAll('%%', '%');
  const [program, ...args] = line.match(/'[^']*'|"[^"]*"|\S+/g).map((word) => word.replace(/^['"](.*)['"]$/, '$1'));
  const child = spawn(program, args, { env: { CREDENTIALS_DIRECTORY: hak.options.cwd }, stdio: ['ignore', 'pipe', 'ignore'] });
  t.after(() => child.kill());
  assert.match(String((await once(child.stdout, 'data'))[0]), /is ready/);
  assert.equal((await pay(hak, 5, {}, config)).status, 'SUCCESS');
  child.kill();
  assert.deepEqual(await once(child, 'close'), [0, null]);
});

for (const curve of ['secp256k1', 'edwards25519']) {
  test(`a ${curve} key in SoftHSM signs, with its PIN in the environment or sealed`, async (t) => {
    const [hak, MODULE] = [new Hak(t), '/usr/lib/softhsm/libsofthsm2.so'];
    const { cwd, env } = hak.options;
    mkdirSync(path.join(cwd, 'tokens'));
    hak.write('softhsm.conf', `directories.tokendir = ${cwd}/tokens\n`);
    env.SOFTHSM2_CONF = path.join(cwd, 'softhsm.conf');
    const tool = (program, args) => execFileSync(program, args.split(' '), { env: { ...env, PATH: process.env.PATH }, encoding: 'utf8', stdio: 'pipe' });
    tool('softhsm2-util', '--init-token --free --label treasury --pin 765432 --so-pin 123456');
    const made = tool('pkcs11-tool', `--module ${MODULE} --login --pin 765432 --keypairgen --key-type EC:${curve} --label agent --usage-sign`);
    const publicKey = made.match(/EC_POINT:\s+(\w+)/)[1].slice(curve === 'secp256k1' ? -130 : -64);
    const { accountId } = hak.run('call', 'create_account', JSON.stringify({ publicKey, initialBalance: 100 })).raw;
    const table = (label) => `account_id = "${accountId}"\n[network]\nname = "sandbox"\n[pkcs11]\nmodule = "${MODULE}"\ntoken_label = "treasury"\nkey_label = "${label}"`;

    for (const [label, pin, problem] of [['agent', '', /set HAK_PKCS11_PIN/], ['agent', '000000', /refused the PIN/], ['other', '765432', /no private key has the label/]]) {
      hak.write('hak.toml', table(label));
      hak.write('.env', `HAK_PKCS11_PIN=${pin}`);
      assert.match((await pay(hak, 1)).error, problem);
    }
    hak.write('hak.toml', table('agent'));
    assert.equal((await pay(hak, 1)).status, 'SUCCESS');

    await hak.owner(['key', 'seal']);
    assert.equal(readFileSync(path.join(cwd, '.env'), 'utf8'), '');
    const { url } = await hak.guard();
    // Half of a token's ECDSA signatures have the high s.
    for (let number = 0; number < 12; number++) assert.equal((await pay(hak, 1, { idempotencyKey: `payment ${number}` })).status, 'SUCCESS');
    assert.deepEqual([hak.received(), (await fetch(`${url}/ready`)).status], [13, 200]);
  });
}
