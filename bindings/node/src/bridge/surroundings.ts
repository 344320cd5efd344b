// What the parts of one call need from their toolkit.

import type { Client } from '@hiero-ledger/sdk';

import { type Context, type Rule, isReturnBytesMode } from '../types.js';

export interface Surroundings {
  readonly client: Client;
  readonly context: Context;
  /** The client that tools get: it can pay for queries, and sign nothing else. */
  readonly queryClient: Client;
  disguised(context: Context): Context;
  gated(context: Context): Context;
  decimalsOf(token: string): Promise<number>;
}

export const isPolicy = (rule: Rule): boolean => 'shouldBlockPreToolExecution' in rule;
export const returnsBytes = ({ mode }: Context): boolean => isReturnBytesMode(mode);
