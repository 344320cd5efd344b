// The built-in policies. Each takes the keys of its [[policy]] table in hak.toml, and judges the
// transaction that will be signed, whichever tool built it.

import { AbstractPolicy, BUILT_IN, type PostParamsNormalizationParams } from './rules.js';
import type { Loose } from './types.js';

/** In display units. A string is exact. */
type Amount = string | number;
/** By `HBAR`, a token or contract id, `USD` or `*`. An asset that is not listed may not leave. */
type Limits = Record<string, Amount>;
type Unbounded = 'block' | 'ask' | 'allow';
type AdminAct = 'update' | 'delete' | 'pause' | 'freeze' | 'kyc' | 'staking' | 'fees' | 'mint' | 'wipe';

export interface PolicyOptions {
  name?: string;
  /** By default, all that it can apply to. */
  tools?: string[];
  action?: 'block' | 'ask' | 'log';
}

interface Period {
  /** Rolling (`90s`, `15m`, `24h`, `30d`), or a calendar `day`, `week` or `month`. */
  per: string;
  timeZone?: string;
}

/** Sets the policy's own keys higher until a time. A date alone lasts to the end of that day, in `timeZone` or UTC. */
type Raise<Keys> = { raise?: (Keys & { until: string | Date }) | (Keys & { until: string | Date })[] };

const exact = (_key: string, value: unknown): unknown => (typeof value === 'number' && !Number.isInteger(value) ? String(value) : value);

class BuiltInPolicy extends AbstractPolicy {
  name: string;
  description?: string;
  relevantTools: string[];
  readonly [BUILT_IN]: { settings: object; hasCode?: boolean };

  constructor(type: string, { timeZone, ...options }: PolicyOptions & { timeZone?: string } & Loose) {
    super();
    this.name = options.name ?? type;
    this.relevantTools = options.tools ?? ['*'];
    this.action = options.action;
    this[BUILT_IN] = { settings: { builtIn: JSON.parse(JSON.stringify({ type, time_zone: timeZone, ...options }, exact)) } };
  }
}

/** Never runs these tools, and leaves them out of tool lists. */
export class RejectToolPolicy extends BuiltInPolicy {
  constructor(tools: string[], options: Omit<PolicyOptions, 'tools'> = {}) {
    super('reject_tools', { ...options, tools });
  }
}

/** Limits the distinct recipients of one call. A strategy counts them for a tool whose transactions do not show them. */
export class MaxRecipientsPolicy extends BuiltInPolicy {
  constructor(
    private readonly max: number,
    additionalTools: string[] = [],
    private readonly strategies: Record<string, (normalisedParams: Loose) => number> = {},
    options: PolicyOptions & Raise<{ max: number }> = {},
  ) {
    super('max_recipients', { ...options, max });
    const bare = additionalTools.find((tool) => !Object.hasOwn(strategies, tool));
    if (bare) throw new Error(`MaxRecipientsPolicy has no strategy that counts the recipients of "${bare}"`);
    this.relevantTools = Object.keys(strategies);
    this[BUILT_IN].hasCode = this.relevantTools.length > 0;
  }

  protected override shouldBlockPostParamsNormalization({ normalisedParams }: PostParamsNormalizationParams, method: string): boolean {
    const count = (this.strategies[method] ?? this.strategies[method.replace(/_tool$/, '')])(normalisedParams);
    if (count <= this.max) return false;
    throw new Error(`Policy "${this.name}" allows ${this.max} recipients in one call, and this has ${count}.`);
  }
}

/** Limits what one call gives away. */
export class MaxAmountPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { limits: Limits; unbounded?: Unbounded } & Raise<{ limits: Limits }>) {
    super('max_amount', options);
  }
}

/**
 * Limits what is given away over time. Network fees count against `fees` if it is given, else against the HBAR limit.
 * With `counts: 'unapproved'` and `action: 'ask'`, it counts only what no human approved, and no network fees.
 * With `each: 'recipient'`, the limits hold for each recipient apart, and network fees count against none.
 */
export class BudgetPolicy extends BuiltInPolicy {
  constructor(
    options: PolicyOptions &
      Period & { limits: Limits; fees?: Amount; counts?: 'all' | 'unapproved'; each?: 'recipient'; unbounded?: Unbounded } &
      Raise<{ limits?: Limits; fees?: Amount; recipient?: string }>,
  ) {
    super('budget', options);
  }
}

/** Refuses administrative acts, by default all of them, in a schedule or batch too. */
export class AdminActsPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { acts?: AdminAct[] } = {}) {
    super('admin_acts', options);
  }
}

/** Limits new supply, per call or over time. */
export class MaxMintPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & Partial<Period> & { limits: Limits } & Raise<{ limits: Limits }>) {
    super('max_mint', options);
  }
}

/** Limits the network fee of one call, in HBAR. */
export class MaxFeePolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { max: Amount } & Raise<{ max: Amount }>) {
    super('max_fee', options);
  }
}

/** Only these accounts may receive value or authority. */
export class AllowRecipientsPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { accounts: string[] }) {
    super('allow_recipients', options);
  }
}

/** Asks the owner before the first payment to anyone but a contact or one of `accounts`. */
export class NewPayeesPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { accounts?: string[] } = {}) {
    super('new_payees', { ...options, action: options.action ?? 'ask' });
  }
}

/** These accounts may not receive value or authority, however they are spelled. */
export class BlockRecipientsPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { accounts: string[] }) {
    super('block_recipients', options);
  }
}

/** Only these contracts may be called, and of one that has a list, only those functions. */
export class AllowContractsPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { contracts: string[] | Record<string, string[]> }) {
    super('allow_contracts', options);
  }
}

/** Only these topics may be written to. */
export class AllowTopicsPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { topics: string[] }) {
    super('allow_topics', options);
  }
}

/** Limits the number of transactions over time. */
export class RateLimitPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & Period & { max: number } & Raise<{ max: number }>) {
    super('rate_limit', options);
  }
}

/** Limits when a transaction may run, a scheduled one included. `to` is exclusive. */
export class BusinessHoursPolicy extends BuiltInPolicy {
  constructor(options: PolicyOptions & { days?: string[]; from: string; to: string; timeZone?: string }) {
    super('business_hours', options);
  }
}
