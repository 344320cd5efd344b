// What the native library is told of a client, a context and their tools.

import type { Client } from '@hiero-ledger/sdk';

import { HakError } from '../errors.js';
import { BUILT_IN, HOOKS, QUESTIONS } from '../rules.js';
import { sandboxOf } from '../sandbox.js';
import { type Context, type ContractDescription, type Loose, type Options, type Rule, type Tool, isCustomMode } from '../types.js';
import { catalogue } from './catalogue.js';
import { jsonSchemaOf } from './schema.js';
import { isPolicy } from './surroundings.js';

/** What says where `hak` keeps its state. */
const HOME_VARIABLES = ['HAK_HOME', 'HAK_STORE_URL'];
const HEDERAS_PORT = /:(443|50211)$/;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\]):/;

function networkOf(client: Client, mirrorUrl: string | undefined, { allowPlaintext = false, discoverNodes = false, mirrorRate }: Options): object {
  const name = client.ledgerId?.toString() ?? '';
  const isPublic = ['mainnet', 'testnet', 'previewnet'].includes(name);
  const all = Object.entries(client.network);
  // The SDK's own list is in plaintext, or of web proxies. The kit finds the same nodes, with their pins.
  const isSdksList = isPublic && !allowPlaintext && all.every(([address]) => HEDERAS_PORT.test(address) && !LOOPBACK.test(address));
  const nodes = all.filter(([address]) => !address.endsWith(':443'));
  const usesOwnMirror = !isPublic && client.mirrorNetwork.length > 0;
  return {
    network: sandboxOf(client) ? 'sandbox' : isPublic ? name : 'local',
    nodes: isSdksList || discoverNodes ? undefined : Object.fromEntries(nodes.map(([address, id]) => [address, id.toString()])),
    allowPlaintext,
    mirrorRate,
    mirrorUrl: mirrorUrl ?? (usesOwnMirror ? client.mirrorRestApiBaseUrl : undefined),
  };
}

/** Policies test `relevantTools` themselves, so it must hold every name that the runner will pass. */
function addFullNames(rule: Rule, methods: string[]): void {
  const stem = (name: string): string => name.trim().toLowerCase().replace(/_tool$/, '');
  const named = rule.relevantTools.map(stem);
  const missing = methods.filter((method) => (named.includes('*') || named.includes(stem(method))) && !rule.relevantTools.includes(method));
  if (missing.length > 0) rule.relevantTools = [...rule.relevantTools, ...missing];
}

/** How many objects, from `value` up through its prototypes, define `key`. */
const definitions = (value: Loose, key: string): number => (value ? Number(Object.hasOwn(value, key)) + definitions(Object.getPrototypeOf(value), key) : 0);

const isExtended = (rule: Rule & Loose): boolean => 'onFinish' in rule || [...Object.values(HOOKS), ...Object.values(QUESTIONS)].some((method) => definitions(rule, method) > 1);

/** The toolkit runs a tool's stages itself, so a check in a replaced `execute` would be passed over. */
function refuseWrapped(tool: Tool & Loose): void {
  const isWrapped = BUILT_IN in tool ? !(BUILT_IN in tool.execute) : 'coreAction' in tool && definitions(tool, 'execute') > 1;
  if (isWrapped) throw new HakError('INVALID_CONFIG', `${tool.method} replaces execute, which a toolkit does not call; put that code in a policy or a hook`);
}

function describe(rule: Rule & Loose, index: number, methods: string[]): object[] {
  const builtIn = rule[BUILT_IN];
  if (builtIn && !builtIn.hasCode && !isExtended(rule)) return [builtIn.settings];
  const tools = rule.relevantTools.includes('*') ? ['*'] : rule.relevantTools;
  addFullNames(rule, methods);
  const { name, description = '', action = 'block', completeEffects = false } = rule;
  const own = { [isPolicy(rule) ? 'policy' : 'hook']: { index, name, description, tools, action, completeEffects } };
  return builtIn ? [builtIn.settings, own] : [own];
}

/** A whole number as JSON can carry it. */
function exact(_key: string, value: unknown): unknown {
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new HakError('INVALID_CONFIG', `contracts: ${value} may have been rounded; write it as a string or a bigint`);
  return typeof value === 'bigint' ? String(value) : value;
}

const tableOf = ({ maxSlippage, functions, ...rest }: ContractDescription): object =>
  JSON.parse(JSON.stringify({ max_slippage: maxSlippage, function: functions, ...rest }, exact));

/** A JavaScript tool gets the client's cap as its transaction is built, and a seller pays the fee of a purchase. */
function feeCapOf({ defaultMaxTransactionFee: cap }: Client, tools: Tool[]): object | undefined {
  const capped = tools.filter((tool: Tool & Loose) => BUILT_IN in tool && tool.toolType !== 'query' && tool.method !== 'x402_fetch_tool');
  return cap ? { tinybars: cap.toTinybars().toString(), tools: capped.map((tool) => tool.method) } : undefined;
}

export function settingsOf(client: Client, context: Context, tools: Tool[], rules: Rule[], options: Options): object {
  tools.forEach(refuseWrapped);
  if (isCustomMode(context.mode) && typeof context.transactionStrategy?.handle !== 'function') {
    throw new HakError('INVALID_CONFIG', `the mode ${context.mode} needs context.transactionStrategy, an object with a method handle`);
  }
  const methods = tools.map((tool) => tool.method);
  const twice = methods.find((method, index) => methods.indexOf(method) !== index);
  if (twice) throw new HakError('INVALID_CONFIG', `two tools are called ${twice}; load one of them, or rename it`);
  const builtInPlugins = [...new Set<string>(tools.flatMap((tool: Loose) => tool[BUILT_IN] ?? []))];
  const isWhole = (plugin: string): boolean => catalogue().tools.every((tool) => tool.plugin !== plugin || methods.includes(tool.method));
  const operator = client.getOperator();
  return {
    ...networkOf(client, options.mirrorUrl ?? context.mirrornodeService?.getBaseUrl(), options),
    operator: operator && [operator.accountId.toString(), operator.publicKey.toStringDer()],
    mode: context.mode ?? 'autonomous',
    hasStrategy: isCustomMode(context.mode),
    strategyTimeoutMs: options.timeoutMs,
    account: context.accountId,
    publicKey: context.accountPublicKey,
    agent: options.agent,
    builtInPlugins,
    tools: tools
      .filter((tool) => !(BUILT_IN in tool))
      .map(({ method, name, description, parameters, toolType }) => ({ method, name, description, schema: jsonSchemaOf(parameters), isQuery: toolType === 'query' })),
    only: options.tools ?? (builtInPlugins.every(isWhole) ? undefined : methods),
    rules: rules.flatMap((rule, index) => describe(rule, index, methods)),
    contacts: options.contacts ?? {},
    tokens: options.tokens ?? {},
    contracts: [options.contracts ?? []].flat().map(tableOf),
    trustedIssuers: options.trustedIssuers ?? [],
    maxWaitingApprovals: options.maxWaitingApprovals,
    repeatWindowMs: options.repeatWindowMs,
    x402: options.x402,
    feeCap: feeCapOf(client, tools),
    unguarded: options.unguarded,
    store: options.store,
    configFile: options.configFile,
    guard: options.guard === true ? '.' : options.guard || undefined,
    environment: Object.fromEntries(HOME_VARIABLES.map((name) => [name, process.env[name]])),
    timeoutMs: options.timeoutMs ?? 30_000,
  };
}
