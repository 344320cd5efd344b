// Each part of the public surface, read from the built product as lines.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

import ts from '../bindings/node/node_modules/typescript/lib/typescript.js';
import { Hak, command as program, pay } from '../tests/node/hak.js';

const output = (file, ...args) => execFileSync(file, args, { encoding: 'utf8', maxBuffer: Infinity });

const PUBLIC_MODULES = ['codes', 'sdk', 'store', 'tool_names', 'v0_45'];

/**
 * Spells each item of hak-core and hak-types by the path that hak-core exports. rustdoc gives the crate and the
 * private module that define it, so a move between them would read as a break.
 */
const asExported = (line) =>
  line
    .replace(/\bhak_types\b/g, 'hak_core')
    .replace(/\bhak_core((?:::[a-z]\w*)+)(?=::[A-Z])/g, (_, modules) => ['hak_core', ...modules.split('::').filter((name) => PUBLIC_MODULES.includes(name))].join('::'));

export function rust() {
  // hak-payment is internal.
  const crates = ['hak_types', 'hak_core', 'hak_store', 'hak_sandbox', 'hedera_agent_kit', 'hak_mcp', 'hak_rig', 'hak_cli'];
  const items = (name) => output('target/tools/bin/cargo-public-api', '--omit', 'blanket-impls', '--rustdoc-json', `target/doc/${name}.json`).trim().split('\n');
  // Of the traits that the compiler implements, programs rely on Send and Sync.
  const isAutomatic = (line) => /^impl.* !?core::(marker::(Freeze|Unpin|UnsafeUnpin|StructuralPartialEq)|panic::)/.test(line);
  // hak-types has these modules for the other crates, and none exports them to programs.
  const isInternal = (line) => /\bhak_core::(clock|text)\b/.test(line);
  return crates.flatMap(items).map(asExported).filter((line) => !isAutomatic(line) && !isInternal(line));
}

export function typescript() {
  const entries = Object.entries(JSON.parse(readFileSync('bindings/node/package.json')).exports).filter(([, files]) => files.import);
  const declarations = (files) => `bindings/node/${files.import.replace(/\.js$/, '.d.ts')}`;
  const compiled = ts.createProgram(entries.map(([, files]) => declarations(files)), { module: ts.ModuleKind.ES2022, moduleResolution: ts.ModuleResolutionKind.Bundler });
  const checker = compiled.getTypeChecker();
  const oneLine = (text) => text.replace(/\/\*\*.*?\*\//gs, '').replace(/\s+/g, ' ').trim();
  const lines = (node) => {
    const members = node.members?.filter((member) => !/^(#|private )/.test(member.getText()));
    return members ? [oneLine(node.getText().split('{')[0]), ...members.map((member) => oneLine(member.getText()))] : [oneLine(node.getText())];
  };
  return entries.flatMap(([subpath, files]) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(compiled.getSourceFile(declarations(files)))).flatMap((symbol) => {
      const target = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
      return target.declarations.flatMap(lines).map((line) => `${subpath} ${symbol.name}: ${line}`);
    }),
  );
}

export const python = () => output('python3', 'api/python.py').trim().split('\n');

export function flags() {
  const walk = (words) => {
    const help = output(program, ...words, '-h');
    const commands = [...(/^Commands:\n(.*?)\n\n/ms.exec(help)?.[1] ?? '').matchAll(/^ {2}(?!help)([a-z-]+)/gm)].map(([, name]) => name);
    const own = [...help.matchAll(/^ {2,6}(?:-\w, )?(--[a-z-]+)/gm)].map(([, flag]) => flag);
    return [['hak', ...words].join(' '), ...own.map((flag) => ['hak', ...words, flag].join(' ')), ...commands.flatMap((name) => walk([...words, name]))];
  };
  return walk([]);
}

/** Every path through a JSON Schema, with the values of its enumerations. */
function paths(schema, at, root = schema) {
  if (schema.$ref) return paths(schema.$ref.split('/').slice(1).reduce((node, key) => node[key], root), at, root);
  const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => [field, `${at}.${name}`]);
  const inner = [[schema.items, `${at}[]`], [schema.additionalProperties, `${at}.*`], ...['anyOf', 'oneOf', 'allOf'].flatMap((key) => schema[key] ?? []).map((one) => [one, at])];
  const values = [schema.enum ?? [], schema.const ?? []].flat().map((value) => `${at} = ${value}`);
  return [at, ...values, ...[...fields, ...inner].filter(([child]) => typeof child === 'object').flatMap(([child, path]) => paths(child, path, root))];
}

export const config = (t) => paths(new Hak(t).run('schema'), 'hak.toml');

export const tools = (t) => new Hak(t).run('tools', '--plugins', 'all').flatMap((tool) => paths(tool.schema ?? tool.inputSchema, tool.method));

function keys(value, at) {
  if (Array.isArray(value)) return [at, ...value.flatMap((item) => keys(item, `${at}[]`))];
  return [at, ...(value?.constructor === Object ? Object.entries(value).flatMap(([key, inner]) => keys(inner, `${at}.${key}`)) : [])];
}

export async function results(t) {
  const policy = (type, hbar, more = '') => `[[policy]]\ntype = "${type}"\nlimits = { HBAR = "${hbar}" }\n${more}\n`;
  const hak = new Hak(t, policy('max_amount', 100) + policy('budget', 90, 'per = "24h"') + policy('max_amount', 50, 'name = "large"\naction = "ask"'));
  const transfer = (amount, ...more) => ['call', 'transfer_hbar', JSON.stringify(pay(amount).arguments), ...more];
  const runs = {
    success: transfer(1, '--idempotency-key', 'k'),
    replay: transfer(1, '--idempotency-key', 'k'),
    blocked: transfer(101),
    overBudget: transfer(89.5),
    pending: transfer(60),
    invalid: transfer(-1),
    dryRun: transfer(1, '--dry-run'),
    bytes: transfer(2, '--agent-mode', 'returnBytes'),
    ...Object.fromEntries(['budget', 'approvals list', 'audit list', 'audit verify', 'policy check', 'doctor', 'init'].map((words) => [words, words.split(' ')])),
  };
  const lines = keys(JSON.parse(JSON.stringify({ ...(await hak.serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0')), nodes: {}, process: undefined, closed: undefined })), 'sandbox');
  for (const [name, args] of Object.entries(runs)) lines.push(...keys(JSON.parse((await hak.talk([...args, '--json'], [])).stdout), name));
  return lines;
}

/** The routes of the manual that a server answers. */
export async function routes(t) {
  const hak = new Hak(t, '', { HAK_LOG: 'error' });
  const { mirrorUrl } = await hak.serve('sandbox', '--ephemeral', '--port', '0', '--mirror-port', '0');
  const { origin } = new URL((await hak.serve('mcp', '--http', '127.0.0.1:0')).url);
  const lines = [];
  for (const [page, server, prefix] of [['mcp', origin, ''], ['sandbox', mirrorUrl, '/sandbox/v1/']]) {
    for (const [, method, route] of readFileSync(`docs/${page}.md`, 'utf8').matchAll(/^\| `(GET|POST|PUT|DELETE) (\S+)`/gm)) {
      const whole = route.startsWith('/') ? route : prefix + route;
      const reply = await fetch(server + whole.replace('ID', '1'), { method, headers: { 'content-type': 'application/json' }, body: method === 'GET' ? undefined : '{}' });
      if (![404, 405].includes(reply.status)) lines.push(`${page} ${method} ${whole}`);
    }
  }
  return lines;
}
