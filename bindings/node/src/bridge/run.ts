// Running a JavaScript tool for one call. Its code pauses at each `handleTransaction`, and goes
// on with the receipt once the Gate has one.

import { AccountId, ScheduleId, TokenId, TopicId, type Transaction } from '@hiero-ledger/sdk';

import { HakError, messageOf } from '../errors.js';
import { HOOKS, OURS, type Stage } from '../rules.js';
import { type HandOver, shared } from '../tool.js';
import { type Context, type Loose, type RawTransactionResponse, type Tool, isCustomMode } from '../types.js';
import { plain } from './plain.js';
import { type Surroundings, returnsBytes } from './surroundings.js';

type Pause = { transaction: { bytes: string; isJudged: boolean } } | { done: { raw: object; message: string; beside: object } };
type Waiting = { resolve(receipt: Loose): void; reject(error: Error): void };

const isTransaction = (value: Loose): value is Transaction => typeof value?.toBytes === 'function' && typeof value.freezeWith === 'function';

/** The bytes, with the defaults that the SDK would fill in when it froze the transaction for `client`. */
function bytesOf(transaction: Transaction & Loose, host: Surroundings): string {
  const { client, context } = host;
  if (!transaction.isFrozen()) {
    // The SDK's own default is a fixed number of HBAR. At 0, the kit chooses by the exchange rate.
    transaction.setMaxTransactionFee(transaction.maxTransactionFee ?? client.defaultMaxTransactionFee ?? 0);
    const renews = ['tokenCreation', 'consensusCreateTopic'].includes(transaction._getTransactionDataCase()) && transaction.autoRenewPeriod;
    const payer = renews && !transaction.autoRenewAccountId && !returnsBytes(context) && ((isCustomMode(context.mode) && context.accountId) || host.queryClient.operatorAccountId);
    if (payer) transaction.setAutoRenewAccountId(payer);
  }
  return Buffer.from(transaction.toBytes()).toString('base64');
}

/** What a tool returned, as a result. A bare value is wrapped. */
function done(result: Loose): Pause {
  const value = plain(result);
  const { status, error } = value?.raw ?? value ?? {};
  if (error || status === 'ERROR') throw new HakError('TOOL_FAILED', value.humanMessage ?? (typeof error === 'string' ? error : JSON.stringify(value)));
  if (value?.raw === undefined || typeof value.humanMessage !== 'string') {
    const isObject = value?.constructor === Object;
    return { done: { raw: isObject ? value : { result: value }, message: typeof value === 'string' ? value : JSON.stringify(value), beside: {} } };
  }
  const { raw, humanMessage, ...beside } = value;
  return { done: { raw: raw?.constructor === Object ? raw : { result: raw }, message: humanMessage, beside } };
}

function response({ status, transactionId, accountId, tokenId, topicId, scheduleId, serials = [] }: Loose): RawTransactionResponse {
  return {
    status,
    transactionId,
    accountId: accountId ? AccountId.fromString(accountId) : null,
    tokenId: tokenId ? TokenId.fromString(tokenId) : null,
    topicId: topicId ? TopicId.fromString(topicId) : null,
    scheduleId: scheduleId ? ScheduleId.fromString(scheduleId) : null,
    serials: serials.map(String),
  };
}

export class Run {
  /** The parameters with the schema's defaults, or as they came if the schema refuses them. */
  readonly params: Loose;
  /** What stage 5 is to see, unless the journal's plan stands in for it. */
  built: Loose;
  readonly #refusal?: HakError;
  readonly #context: Context;
  /** False for a plain object, which has only `execute`. */
  readonly #hasStages: boolean;
  #normalised?: Promise<Loose>;
  #core?: Promise<Loose>;
  #judged?: string;
  /** False while an earlier call is being finished from the journal. */
  hasBuilt = false;
  #isOver = false;
  #waiting?: Waiting;
  /** The tool's code, once it is running. It has ended once the Gate has dealt with all that it handed over. */
  #ending?: Promise<Pause>;
  #onPause?: (pause: Pause) => void;

  constructor(
    private readonly host: Surroundings,
    private readonly tool: Tool & Loose,
    params: Loose,
    context: Context,
  ) {
    const parsed = (tool as Tool).parameters.safeParse(params);
    this.params = parsed.success ? parsed.data : params;
    if (!parsed.success) this.#refusal = new HakError('INVALID_PARAMS', parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
    this.#context = tool[OURS] ? host.gated(context) : host.disguised(context);
    this.#hasStages = typeof tool.coreAction === 'function' && typeof tool.normalizeParams === 'function';
  }

  normalised(): Promise<Loose> {
    const normalise = async (): Promise<Loose> => (this.#hasStages ? this.tool.normalizeParams(this.params, this.#context, this.host.queryClient) : this.params);
    return (this.#normalised ??= normalise());
  }

  async hook(stage: Stage, view: object): Promise<undefined> {
    const own = Object.create(view, { context: { value: this.#context }, client: { value: this.host.queryClient } });
    await this.tool[HOOKS[stage]]?.(own);
  }

  async step({ op, receipt }: Loose): Promise<Pause | undefined> {
    if (this.#refusal) throw this.#refusal;
    try {
      if (op === 'normalise') return void (await this.normalised());
      if (op === 'handled') return await this.#untilPaused(() => this.#resume()?.resolve(receipt));
      this.hasBuilt ||= op === 'build';
      if (this.#waiting) return { transaction: { bytes: '', isJudged: true } };
      return await (op === 'build' ? this.#build() : this.#start());
    } catch (thrown) {
      if (thrown instanceof HakError) throw thrown;
      const worded = await Promise.resolve().then(() => this.tool.handleError?.(thrown, this.#context)).catch(() => undefined);
      throw new Error(typeof worded?.humanMessage === 'string' ? worded.humanMessage : messageOf(thrown), { cause: thrown });
    }
  }

  /** Lets code that still waits for the Gate unwind. */
  abandon(): void {
    this.#isOver = true;
    this.#resume()?.reject(new Error('the call was stopped'));
  }

  #resume(): Waiting | undefined {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    return waiting;
  }

  #coreAction(): Promise<Loose> {
    const act = async (): Promise<Loose> => this.tool.coreAction(await this.normalised(), this.#context, this.host.queryClient);
    return (this.#core ??= act());
  }

  /** Stage 4. A tool that does not return its transaction runs on until it hands one over. */
  async #build(): Promise<Pause> {
    const core = this.#hasStages ? await this.#coreAction() : undefined;
    this.built = core;
    if (!isTransaction(core)) return this.#start();
    if (!(await this.tool.shouldSecondaryAction(core, this.#context))) return done({ raw: {}, humanMessage: 'The transaction was built and not sent.' });
    this.#judged = bytesOf(core, this.host);
    return { transaction: { bytes: this.#judged, isJudged: true } };
  }

  #start(): Promise<Pause> {
    const { tool, params, host } = this;
    const rest = async (): Promise<Loose> => {
      if (!this.#hasStages) return tool.execute(host.queryClient, this.#context, params);
      const core = await this.#coreAction();
      const goesOn = this.#judged !== undefined || (await tool.shouldSecondaryAction(core, this.#context));
      return goesOn ? tool.secondaryAction(core, host.queryClient, this.#context) : core;
    };
    return this.#untilPaused(() => (this.#ending = shared.gate.run(this.#handOver, rest).finally(() => this.#queue).then(done)));
  }

  #untilPaused(proceed: () => void): Promise<Pause> {
    return new Promise((resolve, reject) => {
      this.#onPause = resolve;
      proceed();
      this.#ending?.then(resolve, reject);
    });
  }

  #queue: Promise<unknown> = Promise.resolve();

  /** Transactions that a tool hands over side by side go to the Gate one after the other. */
  readonly #handOver: HandOver = (transaction, postProcess) => {
    const turn = this.#queue.then(() => this.#handle(transaction, postProcess));
    this.#queue = turn.catch(() => undefined);
    return turn;
  };

  readonly #handle: HandOver = async (transaction, postProcess) => {
    if (this.#isOver) throw new Error('the tool call has ended, so handleTransaction can send nothing more');
    if (!isTransaction(transaction)) throw new TypeError('handleTransaction needs a transaction of the Hiero SDK');
    const bytes = bytesOf(transaction, this.host);
    // When an earlier call is being finished, the journal's first plan stands in for the tool's.
    const isJudged = !this.hasBuilt || bytes === this.#judged;
    if (this.hasBuilt) this.built = transaction;
    const receipt = await new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      this.#onPause?.({ transaction: { bytes, isJudged } });
    });
    const raw = response(receipt ?? { status: 'SUCCESS' });
    try {
      return { raw: receipt ? raw : ({} as Loose), humanMessage: receipt ? (postProcess?.(raw) ?? '') : '' };
    } catch {
      // It has been paid for, so a fault in the wording must not look like a failure.
      return { raw, humanMessage: '' };
    }
  };
}
