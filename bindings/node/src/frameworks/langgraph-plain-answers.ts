// Finds out from the checkpoint which question a plain `true` or `false` answers.

import type { Loose } from '../types.js';

/** LangGraph's record of the answers that a node has been given. */
export interface Scratchpad {
  resume: unknown[];
  nullResume?: unknown;
  consumeNullResume(): unknown;
  interruptCounter: number;
}

const NO_TASK = '00000000-0000-0000-0000-000000000000';
const NO_QUESTION = `hak:none:${'0'.repeat(64)}`;
const DID_NOT_COUNT =
  'An answer did not count, because it is not a yes or no, or it could be meant for another question. Resume with new Command({ resume: { [interrupt.id]: true } }), or false.';

/** The yes or no of a resume value, whether or not it names its question. */
const verdictIn = (value: Loose): boolean | undefined => [value, value?.approved].find((verdict) => typeof verdict === 'boolean');

const isUnnamed = (value: Loose): boolean => value !== undefined && value !== null && !String(value.id).startsWith('hak:');

/** The interrupts and answers that the tasks of this step have left in the checkpoint. */
async function saved(configurable: Loose): Promise<Record<'interrupts' | 'earlier', { task: string; item: Loose }[]>> {
  const checkpoints = configurable.checkpoint_map;
  const checkpoint = checkpoints[configurable.checkpoint_ns.split('|').slice(0, -1).join('|')];
  // A `task` has a namespace of its own, but writes to its caller's checkpoint, whose namespace begins its own.
  const [namespace] = Object.keys(checkpoints).filter((name) => checkpoints[name] === checkpoint).sort();
  const place = { checkpoint_ns: namespace, checkpoint_id: checkpoint };
  const writes: [string, string, unknown][] = (await configurable.__pregel_checkpointer.getTuple({ configurable: { ...configurable, ...place } }))?.pendingWrites ?? [];
  const on = (channel: string) => writes.flatMap(([task, name, value]) => (name === channel && task !== NO_TASK ? [value].flat().map((item) => ({ task, item })) : []));
  return { interrupts: on('__interrupt__'), earlier: on('__resume__') };
}

/**
 * Gives a plain answer the id of the question at which this task stopped, if it can be meant for no other.
 * Any other value is made an answer to no question, so that the node's own interrupts are not handed it.
 */
export async function namePlainAnswer(pad: Scratchpad, configurable: Loose): Promise<void> {
  if (![...pad.resume, pad.nullResume].some(isUnnamed)) return;
  const { interrupts, earlier } = await saved(configurable);
  const isOwn = ({ task }: { task: string }): boolean => task === configurable.__pregel_task_id;
  const [own, place] = [interrupts.filter(isOwn).map(({ item }) => item), earlier.filter(isOwn).length];
  // A node whose calls race may report several interrupts under one id.
  if (own.length !== 1 || own[0].value?.type !== 'hak_approval') return;
  let isSure = true;
  if (own[0].id in (configurable.__pregel_resume_map ?? {})) {
    // A value with no key is then left over from an earlier resume.
    delete pad.nullResume;
  } else {
    if (pad.resume.length !== place || !isUnnamed(pad.nullResume)) return;
    pad.resume.push(pad.consumeNullResume());
    // LangGraph hands a value with no key to every task, keeps it until the outermost step ends, and hands it
    // out again if the graph is run with no input. So it is known to be new only if it is that step's first.
    const isFirst = earlier.every(({ item }) => verdictIn(item) === undefined);
    isSure = isFirst && interrupts.every(({ item }) => item.id === own[0].id) && new Set(Object.values(configurable.checkpoint_map)).size === 1;
  }
  const value: Loose = pad.resume[place];
  if (!isUnnamed(value)) return;
  const approved = value.id === undefined ? verdictIn(value) : undefined;
  const counts = isSure && approved !== undefined;
  pad.resume[place] = { id: counts ? own[0].value.id : NO_QUESTION, approved };
  if (!counts) process.emitWarning(DID_NOT_COUNT);
}
