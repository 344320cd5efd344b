// Hooks, which watch calls, and policies, which decide them.

import type { Client, Transaction } from '@hiero-ledger/sdk';

import type { Context, Effects, Loose, ParsedOutput, ToolType } from './types.js';

/** Marks a tool or policy that extends this kit's base class, and not the official kit's. */
export const OURS = Symbol.for('hak.ours');

/** Stage 1. */
export interface PreToolExecutionParams<TParams = Loose> {
  context: Context;
  client: Client;
  toolType: ToolType;
  rawParams: TParams;
  /** Whether the call is a preview, which should be counted by nothing. */
  dryRun: boolean;
}

/** Stage 3. A transfer tool's `normalisedParams.amount` is its total, in display units. */
export interface PostParamsNormalizationParams<TParams = Loose, TNormalised = Loose> extends PreToolExecutionParams<TParams> {
  normalisedParams: TNormalised;
}

/** Stage 5. */
export interface PostCoreActionParams<TParams = Loose, TNormalised = Loose> extends PostParamsNormalizationParams<TParams, TNormalised> {
  /** The transaction that will be signed (the first, if there are several), or a query's answer. */
  coreActionResult: Loose;
  /** Every transaction that will be signed. */
  transactions: Transaction[];
  effects: Effects;
}

/** Stage 7, which follows a success. */
export interface PostSecondaryActionParams<TParams = Loose, TNormalised = Loose> extends PostCoreActionParams<TParams, TNormalised> {
  toolResult: Loose;
}

/** Any outcome, refusals included. */
export interface FinishedParams {
  context: Context;
  rawParams: Loose;
  effects: Effects | null;
  result: ParsedOutput;
  /** The audit trail's word for it, such as `success` or `blocked`. */
  outcome: string;
}

/** Watches calls. An exception, a rejection or a hang before stage 6 stops the call. */
export abstract class AbstractHook {
  abstract name: string;
  abstract description?: string;
  /** Method names, with or without `_tool`, or `*`. The toolkit adds the full names, and does the filtering. */
  abstract relevantTools: string[];

  protected appliesToMethod(method: string): boolean {
    return this.relevantTools.some((name) => name === '*' || name === method);
  }

  async preToolExecutionHook(_params: PreToolExecutionParams, _method: string): Promise<Loose> {}
  async postParamsNormalizationHook(_params: PostParamsNormalizationParams, _method: string): Promise<Loose> {}
  async postCoreActionHook(_params: PostCoreActionParams, _method: string): Promise<Loose> {}
  async postToolExecutionHook(_params: PostSecondaryActionParams, _method: string): Promise<Loose> {}
  /** After every outcome of a hook's tools but a dry run's. An error becomes a warning in the result. */
  onFinish?(params: FinishedParams, method: string): unknown;
}

type Objects = boolean | Promise<boolean>;

/** Decides calls. Return true to object, or throw an `Error` whose message the agent then gets word for word. */
export abstract class AbstractPolicy extends AbstractHook {
  readonly [OURS] = true;
  /** What an objection leads to: a refusal (the default), a human's decision, or only a note in the audit trail. */
  declare action?: 'block' | 'ask' | 'log';
  /** Whether `effects` should be completed from the mirror node, with aliases, decimals and custom fees. */
  declare completeEffects?: boolean;

  protected shouldBlockPreToolExecution(_params: PreToolExecutionParams, _method: string): Objects {
    return false;
  }

  protected shouldBlockPostParamsNormalization(_params: PostParamsNormalizationParams, _method: string): Objects {
    return false;
  }

  protected shouldBlockPostCoreAction(_params: PostCoreActionParams, _method: string): Objects {
    return false;
  }

  protected shouldBlockPostSecondaryAction(_params: PostSecondaryActionParams, _method: string): Objects {
    return false;
  }
}

/** Marks a plugin's tool, a policy or a hook that the native library carries out. */
export const BUILT_IN = Symbol.for('hak.builtIn');

/** The method of a hook, and of a policy, at each stage. */
export const HOOKS = { 1: 'preToolExecutionHook', 3: 'postParamsNormalizationHook', 5: 'postCoreActionHook', 7: 'postToolExecutionHook' } as const;
export const QUESTIONS = { 1: 'shouldBlockPreToolExecution', 3: 'shouldBlockPostParamsNormalization', 5: 'shouldBlockPostCoreAction', 7: 'shouldBlockPostSecondaryAction' } as const;
export type Stage = keyof typeof HOOKS;
