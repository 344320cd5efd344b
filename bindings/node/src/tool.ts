// What a tool's author writes.

import { AsyncLocalStorage } from 'node:async_hooks';

import type { Client, Transaction } from '@hiero-ledger/sdk';

import { messageOf } from './errors.js';
import { OURS } from './rules.js';
import type { PostCoreActionParams, PostParamsNormalizationParams, PostSecondaryActionParams, PreToolExecutionParams } from './rules.js';
import type { Context, Loose, ParsedOutput, RawTransactionResponse, Schema, Tool, ToolType } from './types.js';

export type PostProcess = (response: RawTransactionResponse) => string;
export type HandOver = (transaction: Transaction, postProcess?: PostProcess) => Promise<{ raw: RawTransactionResponse; humanMessage: string }>;
type Runner = (tool: Tool, client: Client, context: Context, params: unknown) => Promise<Loose>;

// A program can load both forms of this package, and a tool from one can run in the other's toolkit.
const registry = globalThis as { [key: symbol]: { gate: AsyncLocalStorage<HandOver>; runAlone?: Runner } | undefined };
export const shared = (registry[Symbol.for('hak.shared')] ??= { gate: new AsyncLocalStorage<HandOver>() });

/**
 * Hands a transaction to the Gate, which judges, journals, signs and sends it. In return-bytes
 * mode the bytes are added to the tool's result afterwards, and `postProcess` is not called.
 */
export function handleTransaction(transaction: Transaction, _client: Client, _context: Context, postProcess?: PostProcess): ReturnType<HandOver> {
  const handOver = shared.gate.getStore();
  // Not `async`: the Gate's own promise has a handler, so a refusal that nobody awaits cannot end the process.
  if (!handOver) return Promise.reject(new Error("handleTransaction works only while a toolkit runs the tool's secondaryAction or execute; an earlier stage cannot send a transaction"));
  return handOver(transaction, postProcess);
}

/** A tool in stages. The toolkit owns their order, and calls the hooks and policies between them. */
export abstract class BaseTool<TParams = Loose, TNormalised = Loose> implements Tool {
  abstract method: string;
  abstract name: string;
  abstract description: string;
  abstract parameters: Schema;
  outputParser?: (output: string) => ParsedOutput;
  toolType: ToolType = 'other';
  readonly [OURS] = true;

  /** Stage 2: resolves defaults. */
  abstract normalizeParams(params: TParams, context: Context, client: Client): Promise<TNormalised>;

  /** Stage 4: builds the unsigned transaction, or runs the query. */
  abstract coreAction(params: TNormalised, context: Context, client: Client): Promise<Loose>;

  /** False for a query, whose `coreAction` gives the result. */
  async shouldSecondaryAction(_coreActionResult: Loose, _context: Context): Promise<boolean> {
    return this.toolType !== 'query';
  }

  /** Stage 6. */
  async secondaryAction(transaction: Loose, client: Client, context: Context): Promise<Loose> {
    return handleTransaction(transaction, client, context);
  }

  /** Words an exception from the tool's own code. Only the `humanMessage` is used. */
  async handleError(error: unknown, _context?: Context): Promise<Loose> {
    return { humanMessage: `${this.name} failed: ${messageOf(error)}` };
  }

  // These run after the toolkit's hooks and policies, and cannot replace them.
  async preToolExecutionHook(_params: PreToolExecutionParams<TParams>): Promise<void> {}
  async postParamsNormalizationHook(_params: PostParamsNormalizationParams<TParams, TNormalised>): Promise<void> {}
  async postCoreActionHook(_params: PostCoreActionParams<TParams, TNormalised>): Promise<void> {}
  async postToolExecutionHook(_params: PostSecondaryActionParams<TParams, TNormalised>): Promise<Loose> {}

  /** Runs the tool in a toolkit of its own, under `context.hooks`. */
  async execute(client: Client, context: Context, params: TParams): Promise<Loose> {
    return shared.runAlone?.(this, client, context, params);
  }
}

export abstract class BaseTransactionTool<TParams = Loose, TNormalised = Loose> extends BaseTool<TParams, TNormalised> {
  override toolType: ToolType = 'transaction';
}

export abstract class BaseQueryTool<TParams = Loose, TNormalised = Loose> extends BaseTool<TParams, TNormalised> {
  override toolType: ToolType = 'query';
}
