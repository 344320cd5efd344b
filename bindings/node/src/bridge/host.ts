// The JavaScript side of a toolkit. It answers the native library's requests, and nothing that a
// tool, hook or signer throws gets past it.

import type { Client } from '@hiero-ledger/sdk';

import type native from '../../native.cjs';
import { HakError, messageOf, rethrow } from '../errors.js';
import { lift } from '../parsers.js';
import { AbstractHook, HOOKS, OURS, QUESTIONS, type Stage } from '../rules.js';
import { handleTransaction } from '../tool.js';
import type { Context, Loose, Rule, Tool } from '../types.js';
import { Call } from './call.js';
import { queryClient } from './query-client.js';
import { runStrategy } from './strategy.js';
import { type Surroundings, isPolicy, returnsBytes } from './surroundings.js';

/** These are mistakes in a policy, not its objections, so they block even if it only asks or logs. */
const isMistake = (thrown: unknown): boolean => [TypeError, ReferenceError, RangeError, SyntaxError].some((kind) => thrown instanceof kind);

/** Only hooks hear of a call's end, so a policy that wants to gets one beside it. */
function withFinisher(rule: Rule & Loose): Rule[] {
  if (!isPolicy(rule) || !rule.onFinish) return [rule];
  return [rule, Object.assign(Object.create(AbstractHook.prototype), { name: rule.name, relevantTools: rule.relevantTools, onFinish: rule.onFinish.bind(rule) })];
}

const overlaid = (context: Context, own: Loose): Context => new Proxy(context, { get: (target, key) => (Object.hasOwn(own, key) ? own[key] : Reflect.get(target, key)) });

export class Host implements Surroundings {
  readonly rules: Rule[];
  readonly #given: Rule[];
  readonly #calls = new Map<number, Call>();
  readonly #gated = new WeakMap<Context, Context>();
  /** Weak, since the native toolkit holds this object. */
  #native?: WeakRef<native.NativeToolkit>;
  #queryClient?: Client;
  #guard?: [account: string, publicKey: string];

  constructor(
    readonly client: Client,
    readonly context: Context,
    readonly tools: Tool[],
  ) {
    this.#given = [...(context.hooks ?? [])];
    this.rules = this.#given.flatMap(withFinisher);
  }

  /** The rules are read once, so one that was added later would never be asked. */
  requireSameRules(): void {
    const { hooks = [] } = this.context;
    if (hooks.length === this.#given.length && hooks.every((rule, index) => rule === this.#given[index])) return;
    throw new HakError('INVALID_CONFIG', 'context.hooks has changed since the toolkit was made; make a new toolkit');
  }

  /** The context of a call that is made for `accountId`. */
  contextFor(accountId?: string): Context {
    const isOwn = !accountId || accountId === (this.context.accountId ?? this.#guard?.[0] ?? String(this.client.operatorAccountId));
    return isOwn ? this.context : overlaid(this.context, { accountId, accountPublicKey: undefined });
  }

  /**
   * For a tool that was written for the official kit. That kit's custom modes send each transaction to a strategy,
   * which is our Gate, and its own calls of the hooks are left with none, since the runner makes those.
   */
  disguised(context: Context): Context {
    const mode = returnsBytes(context) ? 'customReturnBytes' : 'customExecuteTx';
    return overlaid(context, { mode, hooks: [], transactionStrategy: { handle: handleTransaction } });
  }

  /** For one of our own tools, which must not reach the program's strategy but through the Gate. */
  gated(context: Context): Context {
    if (!context.transactionStrategy) return context;
    const gated = this.#gated.get(context) ?? overlaid(context, { transactionStrategy: { handle: handleTransaction } });
    this.#gated.set(context, gated);
    return gated;
  }

  attach(toolkit: native.NativeToolkit): void {
    this.#native = new WeakRef(toolkit);
    this.#guard = toolkit.guardOperator() ?? undefined;
  }

  get #toolkit(): native.NativeToolkit {
    const toolkit = this.#native?.deref();
    if (!toolkit) throw new Error('the toolkit has been garbage-collected; keep a reference to it while you use it');
    return toolkit;
  }

  get queryClient(): Client {
    const [account, key] = this.#guard ?? [this.client.operatorAccountId, this.client.operatorPublicKey];
    const sign = async (body: Uint8Array): Promise<Uint8Array> => {
      if (this.#guard) throw new Error('a guard signs only what goes through handleTransaction; read from the mirror node, which is free');
      return this.#toolkit.signQueryPayment(Buffer.from(body)).catch(rethrow);
    };
    return (this.#queryClient ??= queryClient(this.client, account, key, sign));
  }

  decimalsOf(token: string): Promise<number> {
    return this.#toolkit.manage(JSON.stringify({ op: 'decimals', token })).then(Number, rethrow);
  }

  close(): void {
    this.#queryClient?.close();
  }

  readonly dispatch = async (request: string): Promise<string> => {
    try {
      return JSON.stringify({ value: await this.#answer(JSON.parse(request)) });
    } catch (thrown) {
      return JSON.stringify({ error: messageOf(thrown).replace(/\p{Cs}/gu, '\ufffd'), code: thrown instanceof HakError ? thrown.code : undefined });
    }
  };

  async #answer(request: Loose): Promise<unknown> {
    switch (request.op) {
      case 'sign': {
        const signature = await this.client.getOperator()?.transactionSigner(Buffer.from(request.body, 'base64'));
        return Buffer.from(signature ?? []).toString('base64');
      }
      case 'strategy':
        return runStrategy(request.bodies, this.client, this.contextFor(request.account));
      case 'forget':
        return this.#forget(request.call);
      case 'finish': {
        const { rule, method, params: rawParams, effects, result, outcome } = request;
        return void (await (this.rules[rule] as Loose).onFinish?.({ context: this.context, rawParams, effects, result: lift(result), outcome }, method));
      }
      case 'hear':
        return this.#hear(this.#call(request), request);
      default:
        return this.#call(request).run?.step(request);
    }
  }

  #forget(id: number): void {
    this.#calls.get(id)?.run?.abandon();
    this.#calls.delete(id);
  }

  #call({ op, call: id, method, params, account }: Loose): Call {
    const tool = this.tools.find((one) => one.method === method) as Tool;
    // A call that took another's key for its own, and then found it free, begins again.
    if (op === 'normalise' && this.#calls.get(id)?.run?.hasBuilt) this.#forget(id);
    const call = this.#calls.get(id) ?? new Call(this, tool, params, this.contextFor(account));
    this.#calls.set(id, call);
    return call;
  }

  /** Gives a policy's objection, if it has one. An empty one gets the runner's wording. */
  async #hear(call: Call, request: Loose): Promise<string | undefined> {
    const [stage, method]: [Stage, string] = [request.stage, request.method];
    const view = await call.view(request);
    const rule: Loose = this.rules[request.rule];
    if (!rule) return call.run?.hook(stage, view);
    if (!isPolicy(rule)) return void (await rule[HOOKS[stage]](view, method));
    try {
      await rule[HOOKS[stage]](view, method);
      // A policy of the official kit has asked its own question by now, and thrown.
      return rule[OURS] && (await rule[QUESTIONS[stage]](view, method)) ? '' : undefined;
    } catch (thrown) {
      if (isMistake(thrown)) throw thrown;
      return messageOf(thrown);
    }
  }
}
