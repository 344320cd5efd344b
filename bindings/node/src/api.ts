// The toolkit that every framework's is built on.

import type { Client } from '@hiero-ledger/sdk';

import native from '../native.cjs';
import { Host } from './bridge/host.js';
import { settingsOf } from './bridge/settings.js';
import { messageOf, natively, rethrow } from './errors.js';
import { type PaidFetch, paidFetch } from './fetch.js';
import { lift, transactionToolOutputParser, withBytes } from './parsers.js';
import { BUILT_IN } from './rules.js';
import { sandboxOf } from './sandbox.js';
import { shared } from './tool.js';
import type { Approval, Budget, CallOptions, Configuration, Context, Loose, Options, ParsedOutput, Tool, ToolInfo } from './types.js';

/** A model provider's form of tool definitions. */
export type Dialect = 'openai' | 'openai-strict' | 'openai-responses' | 'openai-responses-strict' | 'anthropic' | 'gemini';

const exactly = (_key: string, value: unknown): unknown => {
  if (typeof value === 'number' && !Number.isFinite(value)) throw new RangeError(`${value} is not a number that can be sent`);
  return typeof value === 'bigint' ? String(value) : value;
};

/** Sends the native library a request that only this package's toolkits make. */
export let manage: (api: HederaAgentAPI, request: object) => Promise<Loose>;

/** One agent's tools, hooks and policies on a client's network. */
export class HederaAgentAPI {
  readonly #native: native.NativeToolkit;
  readonly #host: Host;

  static {
    manage = (api, request) => api.#manage(request);
  }

  constructor(
    readonly client: Client,
    readonly context: Context = {},
    readonly tools: Tool[] = [],
    options: Options = {},
  ) {
    const host = (this.#host = new Host(client, context, tools));
    const settings = JSON.stringify(settingsOf(client, context, tools, host.rules, options));
    this.#native = natively(() => new native.NativeToolkit(settings, sandboxOf(client), host.dispatch));
    host.attach(this.#native);
  }

  /** The toolkit of a configuration's plugins. */
  static from(client: Client, { plugins = [], context = {}, ...options }: Configuration): HederaAgentAPI {
    const offered = plugins.flatMap((plugin) => plugin.tools(context));
    // The treasury shares its tools with other built-in plugins.
    const tools = offered.filter((tool, place) => !(BUILT_IN in tool) || offered.findIndex((it) => BUILT_IN in it && it.method === tool.method) === place);
    return new HederaAgentAPI(client, context, tools, options);
  }

  /** The tools to offer a model, without those that a policy always refuses. */
  listTools(): ToolInfo[] {
    return JSON.parse(this.#native.tools());
  }

  /** What a model should be told before it uses the tools, for a system prompt. */
  instructions(): string {
    return this.#native.instructions();
  }

  /** Whether a server must not let just anyone call it: it can sign, and not on a `Sandbox`. */
  needsToken(): boolean {
    return this.#native.needsToken();
  }

  /** The tools as a model provider's API takes them. */
  definitions(dialect: Dialect): Loose[] {
    return JSON.parse(natively(() => this.#native.definitions(dialect)));
  }

  /** How to read a tool's result. */
  parserOf(method: string): (output: string) => ParsedOutput {
    return this.tools.find((tool) => tool.method === method)?.outputParser ?? transactionToolOutputParser;
  }

  /** Runs a tool and gives its result as JSON. Parameters may be JSON text. A failure is a result, not an exception. */
  async run(method: string, params: unknown = {}, { idempotencyKey, callId, dryRun = false, accountId, signal }: CallOptions = {}): Promise<string> {
    signal?.throwIfAborted();
    this.#host.requireSameRules();
    let text;
    try {
      text = typeof params === 'string' ? params : JSON.stringify(params, exactly);
    } catch (thrown) {
      const error = `the parameters cannot be read: ${messageOf(thrown)}`;
      return JSON.stringify({ raw: { status: 'ERROR', errorCode: 'INVALID_PARAMS', error }, humanMessage: error });
    }
    const call = this.#native.start(method, text, idempotencyKey, callId || undefined, dryRun, accountId);
    if (typeof call === 'string') return call;
    const cancel = (): void => call.cancel();
    signal?.addEventListener('abort', cancel);
    try {
      const json = await call.result();
      signal?.throwIfAborted();
      return json;
    } catch (thrown) {
      throw signal?.aborted ? signal.reason : thrown;
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  /** Runs a tool and gives its result parsed. */
  async call(method: string, params?: unknown, options?: CallOptions): Promise<ParsedOutput> {
    return lift(JSON.parse(await this.run(method, params, options)));
  }

  /** `fetch`, which pays if the seller asks by x402 and the policies allow. It needs `x402Plugin` and `x402.hosts`, and can be passed on by itself. */
  readonly fetch: PaidFetch = paidFetch((method, params, options) => this.call(method, params, options));

  /** What remains of each budget and rate limit. */
  budgets(): Promise<Budget[]> {
    return this.#manage({ op: 'budgets' });
  }

  /** The calls that wait for a human. */
  approvals(): Promise<Approval[]> {
    return this.#manage({ op: 'approvals' });
  }

  /** Approves a call, judges it again and carries it out. Null means that it waits for another approver, or for the agent to repeat the call. */
  async approve(id: string, by: string): Promise<ParsedOutput | null> {
    const result = await this.#manage({ op: 'approve', id, by });
    return result && lift(result);
  }

  deny(id: string, by: string): Promise<Approval> {
    return this.#manage({ op: 'deny', id, by });
  }

  /** Stops all signing on this store, until its owner runs `hak resume`. */
  async pause(by: string, reason = ''): Promise<void> {
    await this.#manage({ op: 'pause', by, reason });
  }

  /** Finishes interrupted payments and carries out approved calls now. It also happens every 15 seconds. */
  async sweep(): Promise<void> {
    await this.#manage({ op: 'sweep' });
  }

  /** Refuses new calls and waits for the payments that are under way. */
  async shutdown(): Promise<void> {
    await this.#manage({ op: 'shutdown' });
    this.#host.close();
  }

  #manage(request: object): Promise<Loose> {
    return this.#native.manage(JSON.stringify(request)).then(JSON.parse, rethrow);
  }
}

const alone = new WeakMap<Tool, HederaAgentAPI>();

export async function runAlone(tool: Tool, client: Client, context: Context, params: unknown): Promise<Loose> {
  let api = alone.get(tool);
  // One store for the process, so that keys and unknown outcomes outlast a new context.
  if (api?.client !== client || api.context !== context) alone.set(tool, (api = new HederaAgentAPI(client, context, [tool], { store: 'process' as Loose })));
  return withBytes(await api.run(tool.method, params));
}

shared.runAlone ??= runAlone;
