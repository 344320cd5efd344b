// The kit knows a replay by its call id and its parameters, and a model that is asked again may reword them. So
// they are kept before the call is made, and the nth call of a replay is the nth that was kept.
import type { HandlerOptions, IAgentRuntime, Memory, State } from '@elizaos/core';

import { HakError, messageOf } from '../errors.js';
import type { Loose, ParsedOutput, ToolInfo } from '../types.js';

/** What one action has done for one message. */
interface Kept {
  /** The parameters of each call that may have had an effect. */
  calls: string[];
  /** How many more times the plan named the action. A replay's plan may be longer, and gets no more than this. */
  left: number;
}

/** The toolkit's own refusal of a call, which becomes the action's result. */
export class Refusal extends HakError {}

type Cache = Pick<IAgentRuntime, 'getCache' | 'setCache'>;
const standIns = new WeakMap<IAgentRuntime, Map<string, Loose>>();

/** The runtime's cache, or memory if its database adapter has none at all. */
function cacheOf(runtime: IAgentRuntime): Cache {
  if (((runtime as Loose).adapter ?? runtime).getCache) return runtime;
  const rows = standIns.get(runtime) ?? new Map<string, Loose>();
  standIns.set(runtime, rows);
  return { getCache: async (key) => rows.get(key), setCache: async (key, value) => Boolean(rows.set(key, value)) };
}

async function withCache<T>(runtime: IAgentRuntime, work: (cache: Cache) => Promise<T>): Promise<T> {
  try {
    return await work(cacheOf(runtime));
  } catch (thrown) {
    throw new Refusal('STORE_UNAVAILABLE', `Nothing was signed now, because ElizaOS's cache, which guards against paying twice, failed: ${messageOf(thrown)}`);
  }
}

const recall = (runtime: IAgentRuntime, key: string): Promise<Kept> => withCache(runtime, async (cache) => (await cache.getCache<Kept>(key)) ?? { calls: [], left: 0 });

/** An adapter may fail without throwing, so this reads back what it wrote. */
const keep = (runtime: IAgentRuntime, key: string, kept: Kept): Promise<void> =>
  withCache(runtime, async (cache) => {
    await cache.setCache(key, kept);
    const found = await cache.getCache<Kept>(key);
    if (kept.calls.some((params, place) => found?.calls[place] !== params)) throw new Error('it did not keep the parameters');
  });

/** The cache cannot compare and set, so the users of one key take turns. */
const turns = new Map<string, Promise<unknown>>();

async function inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  const turn = (turns.get(key) ?? Promise.resolve()).then(work, work);
  turns.set(key, turn);
  try {
    return await turn;
  } finally {
    if (turns.get(key) === turn) turns.delete(key);
  }
}

/** The results of kept calls, by their `values`, which ElizaOS passes on as it is in both of its modes. */
export const counted = new WeakMap<object, { key: string; message: Memory }>();

/** Where an action stands in this handling of its message: how many kept calls came before it, and how often the plan names it again. */
export function stepOf({ method }: ToolInfo, key: string, message: Memory, state?: State, plan?: HandlerOptions['actionPlan']): { place: number; left: number; isPlanned: boolean } {
  // Multi-step mode has no plan, but a trace whose entries name their actions. The state is shared by all handlings of a message.
  const results = plan?.steps.map(({ result }) => result) ?? (state?.data?.actionResults ?? []).filter(({ data }) => data?.actionName);
  const place = results.map((result) => result?.values && counted.get(result.values)).filter((it) => it?.key === key && it.message === message).length;
  const bare = (name: string): string => name.toLowerCase().replace(/_tool$|_/g, '');
  const later = plan?.steps.slice(plan.currentStep).filter(({ action }) => bare(action).includes(bare(method)) || bare(method).includes(bare(action)));
  return { place, left: later?.length ?? 0, isPlanned: Boolean(plan) };
}

/** Whether a first attempt certainly did nothing, and stands for no earlier call that did. */
const isVoid = ({ raw }: ParsedOutput): boolean => raw.status === 'ERROR' && !['ALREADY_PAID', 'EARLIER_CALL_OPEN', 'ABANDONED'].includes(raw.errorCode);

export interface Attempt {
  ask(earlier: string[]): Promise<string>;
  call(params: string): Promise<ParsedOutput>;
}

/** Makes the call that is kept for this step, or else the one that the model asks for. */
export async function once(runtime: IAgentRuntime, key: string, step: ReturnType<typeof stepOf>, { ask, call }: Attempt): Promise<{ result: ParsedOutput; isKept: boolean }> {
  let params: string | undefined;
  let earlier: string[] = [];
  const attempt = async (): Promise<{ result: ParsedOutput; isKept: boolean } | undefined> => {
    const { calls, left } = await recall(runtime, key);
    // An error now does not show that an earlier attempt paid nothing, so these stay.
    if (step.place < calls.length) return { result: await call(calls[step.place]), isKept: true };
    const room = calls.length > 0 && step.isPlanned ? left : Infinity;
    if (room < 1) throw new Refusal('IDEMPOTENCY_CONFLICT', 'Nothing was signed now. This message has been handled before, and the action has run as often as was planned then. Another call needs a new message.');
    earlier = calls;
    if (params === undefined) return undefined;
    await keep(runtime, key, { calls: [...calls, params], left: Math.min(room - 1, step.left) });
    const result = await call(params);
    // If this fails, a replay only makes the same call again.
    if (isVoid(result)) await keep(runtime, key, { calls, left }).catch(() => undefined);
    return { result, isKept: !isVoid(result) };
  };
  for (;;) {
    const outcome = await inTurn(key, attempt);
    if (outcome) return outcome;
    // Out of turn, so that a model which never answers does not hold up the replay.
    params = await ask(earlier);
  }
}
