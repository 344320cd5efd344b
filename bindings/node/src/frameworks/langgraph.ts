// Approvals as LangGraph interrupts.
//
// LangGraph runs a node again when it resumes, and hands out the answers so far in the order in which
// `interrupt()` is called. Calls in one node race, and one that has been paid asks no more, so
// that order says nothing. Each answer therefore names its question, and a plain one is given
// that name when it arrives.

import type { HederaAgentAPI } from '../api.js';
import type { Loose } from '../types.js';
import { type Scratchpad, namePlainAnswer } from './langgraph-plain-answers.js';
import { type Answer, type ApprovalQuestion, type Attempt, answerTo, questionAbout, runAnswered } from './questions.js';

const answerIn = (value: Loose): Answer | undefined => answerTo(value?.id, value?.approved);

const answersOf = ({ resume, nullResume }: Scratchpad): unknown[] => (nullResume === undefined ? resume : [...resume, nullResume]);

const schemaOf = ({ id }: ApprovalQuestion): Loose => ({
  type: 'object',
  properties: { id: { type: 'string', const: id }, approved: { type: 'boolean' } },
  required: ['approved'],
});

/** Makes the call that `call` names, and interrupts the graph if it waits for the user. Where nothing could resume it, it stays pending. */
export async function runInterrupting(api: HederaAgentAPI, attempt: Attempt, call: string, configurable: Loose): Promise<string> {
  const pad: Scratchpad | undefined = configurable?.__pregel_scratchpad;
  if (!pad || !configurable.__pregel_checkpointer) return attempt.run();
  const { interrupt } = await import('@langchain/langgraph');
  await namePlainAnswer(pad, configurable);
  const answers = answersOf(pad).flatMap((value) => answerIn(value) ?? []).filter((answer) => answer.call === call);

  const result = await runAnswered(api, attempt, answers);
  const question = await questionAbout(api, result, call);
  if (question && !answers.some(({ approvalId }) => approvalId === question.approval.id)) {
    // This passes over the values that did not answer it, and then throws.
    for (;;) interrupt(question, { responseSchema: schemaOf(question) });
  }
  // The node's own next interrupt must not be handed one of these.
  while (answerIn(answersOf(pad)[pad.interruptCounter + 1])) interrupt(null);
  return result;
}
