import type { AccountId, Client, ScheduleId, TokenId, TopicId, Transaction } from '@hiero-ledger/sdk';

/** What the official kit leaves untyped. Code written for it must compile here unchanged. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Loose = any;

/** Who signs. */
export enum AgentMode {
  /** The kit signs and sends. */
  AUTONOMOUS = 'autonomous',
  /** The kit returns unsigned bytes for the user's wallet. */
  RETURN_BYTES = 'returnBytes',
  /** `context.transactionStrategy` signs and sends. */
  CUSTOM_EXECUTE_TX = 'customExecuteTx',
  /** `context.transactionStrategy` makes the bytes for the user's wallet. */
  CUSTOM_RETURN_BYTES = 'customReturnBytes',
}

/** Whether a transaction comes back as bytes, and is not executed. */
export const isReturnBytesMode = (mode?: AgentMode | `${AgentMode}`): boolean => /^(custom_?)?return_?bytes$/i.test(mode ?? '');

/** Whether the mode needs a `transactionStrategy`. */
export const isCustomMode = (mode?: AgentMode | `${AgentMode}`): boolean => /^custom/i.test(mode ?? '');

/** A program's own last step. It gets each transaction once, frozen, after that has been judged, counted and journalled. */
export interface TransactionStrategy<TResult = ExecuteStrategyResult> {
  /** If this throws or takes too long, the call is `UNKNOWN` until the ledger shows what became of the transaction. */
  handle(tx: Transaction, client: Client, context: Context, postProcess?: (response: RawTransactionResponse) => string): Promise<TResult>;
}

/** What a strategy says it has sent. The ledger gives the call's status and ids, and a success also has the strategy's own words and keys. */
export interface ExecuteStrategyResult {
  raw: RawTransactionResponse;
  humanMessage: string;
}

/** The bytes that a strategy has made. They may differ from the judged transaction only in id, nodes and signatures. */
export interface ReturnBytesStrategyResult {
  bytes: Uint8Array;
  status?: string;
}

/** Bytes to sign, and what a wallet needs to know of them. */
export interface ReturnBytesResult extends Record<'status' | 'transactionId' | 'payerAccountId' | 'type' | 'expiresAt' | 'memo', string> {
  bytes: Uint8Array;
}

/** What tools and hooks know of their surroundings. It is one object for as long as the toolkit lives. */
export type Context = {
  /** The user's account, if it is not the client's operator. */
  accountId?: string;
  /** The user's public key, which saves a look-up in return-bytes mode. */
  accountPublicKey?: string;
  mode?: AgentMode | `${AgentMode}`;
  /** The program's own last step in a custom mode. The other modes do not call it. */
  transactionStrategy?: TransactionStrategy<ExecuteStrategyResult> | TransactionStrategy<ReturnBytesStrategyResult>;
  /** Hooks and policies, in the order in which they run. */
  hooks?: Rule[];
  /** For plugins written for the official kit. Built-in tools use its base URL. */
  mirrornodeService?: { getBaseUrl(): string };
};

/** A hook or policy of this kit or of the official one. */
export type Rule = { name: string; description?: string; relevantTools: string[] } &
  Record<'preToolExecutionHook' | 'postParamsNormalizationHook' | 'postCoreActionHook' | 'postToolExecutionHook', (params: Loose, method: string) => unknown>;

export const TOOL_TYPE = { QUERY: 'query', TRANSACTION: 'transaction', OTHER: 'other' } as const;
export type ToolType = (typeof TOOL_TYPE)[keyof typeof TOOL_TYPE];

/** A zod object, of zod 3 or 4. */
export interface Schema {
  safeParse(value: unknown): { success: true; data: Loose } | { success: false; error: { issues: readonly { path: PropertyKey[]; message: string }[] } };
}

/** Something that an agent can do. Whatever its class, it runs inside the lifecycle. */
export interface Tool {
  method: string;
  name: string;
  description: string;
  parameters: Schema;
  execute(client: Client, context: Loose, params: Loose): Promise<Loose>;
  outputParser?: (output: string) => ParsedOutput;
  /** Anything but `query` counts as a transaction tool. */
  toolType?: ToolType;
}

/** A named set of tools. */
export interface Plugin {
  name: string;
  version?: string;
  description?: string;
  tools(context: Context): Tool[];
}

type OneOrList<T> = T | T[];
/** A number is in base units. */
type ArgumentValue = string | number | bigint | boolean;

/** What one function does with its arguments. An argument is named like `amount`, `params.recipient` or `path[0]`. */
export interface FunctionDescription {
  /** Its Solidity signature with the names of its arguments, such as `stake(uint256 amount)`. */
  signature: string;
  /** What it may take from the user. `amount` is an argument; `asset` is one too, or a token's id or name, or `HBAR`. */
  spends?: OneOrList<{ amount: string; asset: string }>;
  /** What it pays out of the user's holdings in the contract. */
  withdraws?: OneOrList<{ amount: string; asset: string }>;
  /** The arguments that say who benefits. Each must be the user, or be among the contract's `recipients`. */
  recipient?: OneOrList<string>;
  /** What arguments must be: a value, one of a list, within a range, or `'any'`. */
  require?: Record<string, OneOrList<ArgumentValue> | { min?: string | number | bigint; max?: string | number | bigint }>;
}

/** What the calls of one contract give away, as a `[[contract]]` table of `hak.toml` says it. */
export interface ContractDescription {
  id: string;
  /** A built-in kind, whose functions need no description. */
  kind?: 'uniswap-v2-router' | 'uniswap-v3-router';
  /** For a router, how much worse than a fresh quote a swap's price may be; by default `'1%'`. */
  maxSlippage?: string;
  /** For a v3 router, the id of the contract that gives quotes. */
  quoter?: string;
  /** For a router, the only pools that a swap may use. A pair is two of `'HBAR'` and tokens' ids or names. A v3 pool has a fee, as `'0.3%'` or in millionths. */
  pools?: { pair: readonly string[]; fee?: string | number }[];
  /** Who may get what a call yields, beside the user. */
  recipients?: string[];
  functions?: FunctionDescription[];
}

/** Settings beyond the official kit's. */
export interface Options {
  /** A sealed folder, or `true` for the working one. Its guard signs and keeps the records, so the client needs no operator. */
  guard?: string | boolean;
  /** A `hak.toml` whose policies, audit hooks, approval settings and store apply, before `context.hooks`. An edit applies to the next call. */
  configFile?: string;
  /** Lets a toolkit sign on mainnet with no budget. */
  unguarded?: boolean;
  /** Where budgets, approvals, idempotency keys and the audit trail are kept. To sign on a public network, the default is `hak`'s own store. */
  store?: 'memory' | { sqlite: string } | { postgres: string };
  /** The agent's name in the audit trail, and its section of the `configFile`. */
  agent?: string;
  /** Names for accounts, such as `{ ana: '0.0.1003' }`, beside those of the `configFile`. A name works wherever its id does. */
  contacts?: Record<string, string>;
  /** Names for tokens, such as `{ USDC: '0.0.456858' }`. */
  tokens?: Record<string, string>;
  /** Contracts whose calls then have bounds, beside those of the `configFile`. With a `guard`, only its owner describes them. */
  contracts?: ContractDescription[];
  /** Ids or names of tokens whose issuers you trust not to raise their custom fees. */
  trustedIssuers?: string[];
  /** How many of the agent's calls may wait for approval at a time; by default 50. */
  maxWaitingApprovals?: number;
  /** For how long a call with no key is taken to repeat one that did the same thing; by default an hour. 0 turns that off. */
  repeatWindowMs?: number;
  /** Where `x402Plugin` may buy, in place of the `configFile`'s `[x402]`. By default nowhere; with a `guard`, where that allows. */
  x402?: { hosts: string[]; network?: string; timeoutMs?: number };
  /** The mirror node, if it is not the client's. */
  mirrorUrl?: string;
  /** How many requests a second the mirror node allows; by default the public one's 50. */
  mirrorRate?: number;
  /** Take a private network's nodes from its mirror node, as is done on a public one, and not from the client. */
  discoverNodes?: boolean;
  /** Reach the client's nodes on other machines without TLS. Anyone on the way can then have a payment made twice. */
  allowPlaintext?: boolean;
  /** How long JavaScript code may take at one stage before the call is stopped; by default 30,000, and for a `transactionStrategy` until its transaction expires. */
  timeoutMs?: number;
  /** The only tools to offer. An empty list offers none. */
  tools?: string[];
}

export interface Configuration extends Options {
  plugins?: (Plugin | { name: string; tools(context: Loose): Tool[] })[];
  context?: Context;
}

/** What every framework's toolkit is made from. */
export interface ToolkitSettings<C = Configuration> {
  client: Client;
  configuration: C;
}

export interface CallOptions {
  /** Calls with the same key pay only once. A new key makes the same payment again. */
  idempotencyKey?: string;
  /** Names one call of a model's, for ever: the same id, tool and parameters get the first result. A new id never makes a payment again. */
  callId?: string;
  /** Gives the Effects and each policy's verdict, with nothing signed or counted. */
  dryRun?: boolean;
  /** In return-bytes mode, the account to prepare the transaction for. */
  accountId?: string;
  /** Rejects the call. A payment that has begun is finished, and the same call again does not pay twice. */
  signal?: AbortSignal;
}

/** A result in one shape. In return-bytes mode `raw.bytes` is a plain `Uint8Array`. */
export interface ParsedOutput {
  raw: Loose;
  humanMessage: string;
}

/** A receipt, as `handleTransaction` gives it to `postProcess`. */
export interface RawTransactionResponse {
  status: string;
  transactionId: string;
  accountId: AccountId | null;
  tokenId: TokenId | null;
  topicId: TopicId | null;
  scheduleId: ScheduleId | null;
  serials: string[];
}

/** One thing that a transaction does. */
export interface Effect {
  /** Such as `transfer`, `allowance`, `call`, or `proceeds`: what a described contract gives `to` in return. */
  kind: string;
  asset?: string;
  amount?: string;
  baseUnits?: string;
  /** How the amount holds. `at_least` is for what is received. */
  bound?: 'exact' | 'at_most' | 'at_least' | 'unbounded';
  from?: string;
  to?: string;
  subject?: string;
  /** A call's function and arguments, if its signature is known. With `namedByAgent`, the names are only the agent's word. */
  function?: { name: string; arguments: { name: string; value: string }[]; namedByAgent?: boolean };
  /** The described contract that takes this payment or gets this allowance. */
  through?: string;
}

/** What a call gives away. Base units are strings, since a number cannot hold them. */
export interface Effects {
  items: Effect[];
  /** What leaves, by `HBAR` or a token's id. */
  outflows: Record<string, { amount?: string; baseUnits: string }>;
  /** Everyone who receives value or authority. */
  recipients: string[];
  /** Whether something has no bound, such as handing over a key. `outflows` leaves that out. */
  unbounded: boolean;
  transactions: number;
}

/** A tool as a model or a person is told of it. */
export interface ToolInfo {
  method: string;
  name: string;
  description: string;
  toolType: ToolType;
  destructive: boolean;
  /** JSON Schema, in the dialect that every model provider accepts. */
  schema: Loose;
}

/** The state of one limit of one policy, in display units. */
export type Budget = Record<'policy' | 'unit' | 'per' | 'since' | 'limit' | 'spent' | 'held' | 'remaining', string> & {
  /** Set while the owner has raised `limit`. */
  raisedUntil?: string;
  usualLimit?: string;
  /** Of a limit for each recipient, at most 50 of them. The figures above are then of one who has not been paid. */
  recipients?: (Record<'recipient' | 'limit' | 'spent' | 'held' | 'remaining', string> & { name?: string; raisedUntil?: string })[];
  recipientCount?: number;
};

/** A call that a policy put before a human. */
export interface Approval extends Record<'id' | 'state' | 'agent' | 'payer' | 'tool' | 'expiresAt', string> {
  params: Loose;
  effects: Effects;
  /** All that would leave, in one sentence. */
  total: string;
  /** The memos that would be signed. They are the agent's words. */
  memos: string[];
  /** For a purchase, its method, its URL and the start of its body. They are the agent's words. */
  request?: string;
  /** Who has approved it so far. */
  approvedBy: string[];
  /** How many more approvals each ask needs, and from whom. With no names, anyone's count. */
  waitsFor: { missing: number; approvers: string[] }[];
  /** The Effects in plain words. */
  summary: string[];
  /** Why each policy asked. */
  asks: string[];
}
