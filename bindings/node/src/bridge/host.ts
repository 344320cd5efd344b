// The JavaScript side of a toolkit. It answers the native library's requests, and nothing that a
// tool, hook or signer throws gets past it.

import { Client } from '@hiero-ledger/sdk';

import type native from '../../native.cjs';
import { HakError, messageOf, rethrow } from '../errors.js';
import { lift } from '../parsers.js';
import { BUILT_IN, OURS } from '../rules.js';
import { handleTransaction } from '../tool.js';
import type { Context, Loose, Rule, Tool } from '../types.js';
import { Call } from './call.js';
import { isPolicy, returnsBytes } from './settings.js';

export const HOOKS = { 1: 'preToolExecutionHook', 3: 'postParamsNormalizationHook', 5: 'postCoreActionHook', 7: 'postToolExecutionHook' } as const;
const QUESTIONS = { 1: 'shouldBlockPreToolExecution', 3: 'shouldBlockPostParamsNormalization', 5: 'shouldBlockPostCoreAction', 7: 'shouldBlockPostSecondaryAction' } as const;
export type Stage = keyof typeof HOOKS;

/** These are mistakes in a policy, not its objections, so they block even if it only asks or logs. */
const isMistake = (thrown: unknown): boolean => [TypeError, ReferenceError, RangeError, SyntaxError].some((kind) => thrown instanceof kind);

export class Host {
  readonly rules: Rule[];
  /** The context of tools that were written for the official kit. */
  readonly disguise: Context;
  readonly #calls = new Map<number, Call>();
  /** Weak, since the native toolkit holds this object. */
  #native?: WeakRef<native.NativeToolkit>;
  #queryClient?: Client;

  constructor(
    readonly client: Client,
    readonly context: Context,
    readonly tools: Tool[],
  ) {
    this.rules = [...(context.hooks ?? [])];
    // Their kit's custom modes send each transaction to a strategy, and that is our Gate. Their
    // own calls of the hooks are left with none, since the runner makes those.
    const mode = returnsBytes(context) ? 'customReturnBytes' : 'customExecuteTx';
    const own: Loose = { mode, hooks: [], transactionStrategy: { handle: handleTransaction } };
    this.disguise = new Proxy(context, { get: (target, key) => (Object.hasOwn(own, key) ? own[key] : Reflect.get(target, key)) });
  }

  attach(toolkit: native.NativeToolkit): void {
    this.#native = new WeakRef(toolkit);
  }

  get #toolkit(): native.NativeToolkit {
    const toolkit = this.#native?.deref();
    if (!toolkit) throw new Error('the toolkit is gone');
    return toolkit;
  }

  /** The client that tools get: it can pay for queries, and sign nothing else. */
  get queryClient(): Client {
    if (!this.#queryClient) {
      const { network, mirrorNetwork, ledgerId, operatorAccountId, operatorPublicKey } = this.client;
      const client = (this.#queryClient = new Client({ network, scheduleNetworkUpdate: false }).setMirrorNetwork(mirrorNetwork));
      if (ledgerId) client.setLedgerId(ledgerId);
      const sign = (body: Uint8Array): Promise<Uint8Array> => this.#toolkit.signQueryPayment(Buffer.from(body)).catch(rethrow);
      if (operatorAccountId && operatorPublicKey) client.setOperatorWith(operatorAccountId, operatorPublicKey, sign);
    }
    return this.#queryClient;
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
      case 'forget':
        this.#calls.get(request.call)?.run?.abandon();
        return this.#calls.delete(request.call);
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

  #call({ call: id, method, params }: Loose): Call {
    const tool = this.tools.find((one) => one.method === method) as Tool;
    const call = this.#calls.get(id) ?? new Call(this, tool, params, !(BUILT_IN in tool));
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
