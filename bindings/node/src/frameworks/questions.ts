// Putting an approval to the application's user, whichever framework carries the question.

import { type HederaAgentAPI, manage } from '../api.js';
import { HakError } from '../errors.js';
import type { Approval } from '../types.js';

/** What to show the user about a call that waits for approval. */
export interface ApprovalQuestion {
  type: 'hak_approval';
  /** An answer that gives this back counts for no other question. */
  id: string;
  /** The question in plain text, with the Effects. */
  message: string;
  approval: Approval;
}

/** What the user said. Only `true` is a yes, and only `false` a no. */
export interface Answer {
  approvalId: string;
  /** Names the call that was asked about. */
  call: string;
  approved: unknown;
}

/** One call of a model's, which can be made again. */
export interface Attempt {
  run(): Promise<string>;
  hasCallId: boolean;
}

const QUESTION_ID = /\bhak:([\w-]+):([\da-f]{64})\b/g;

/** The answer to the question whose id comes last in `text`. What comes before may be the agent's words. */
export function answerTo(text: unknown, approved: unknown): Answer | undefined {
  const [, approvalId, call] = (typeof text === 'string' && [...text.matchAll(QUESTION_ID)].at(-1)) || [];
  return approvalId ? { approvalId, call, approved } : undefined;
}

/** The id of the approval for which a result waits. */
export function awaitedBy(result: string): string | undefined {
  const { raw } = JSON.parse(result);
  return raw?.status === 'PENDING_APPROVAL' ? raw.approvalId : undefined;
}

/** The question that a result raises, unless it waits for nothing that the user can decide. */
export async function questionAbout(api: HederaAgentAPI, result: string, call: string): Promise<ApprovalQuestion | undefined> {
  const id = awaitedBy(result);
  // If the store fails now, the result is still true, and the run goes on.
  const approval: Approval | null = id ? await manage(api, { op: 'question', id }).catch(() => null) : null;
  if (!approval) return undefined;
  const { tool, payer, request, summary, asks } = approval;
  const lines = [`Approve this call of ${tool}, paid by ${payer}?`, ...(request ? [`Request: ${request}`] : []), ...summary, `Why you are asked: ${asks.join(' ')}`];
  return { type: 'hak_approval', id: `hak:${id}:${call}`, message: lines.join('\n'), approval };
}

/** Records a decision if the question is still open, and gives the approval's state, if that is known. */
export async function record(api: HederaAgentAPI, id: string, approve: boolean): Promise<string | undefined> {
  try {
    return (await manage(api, { op: 'answer', id, approve })).state;
  } catch (thrown) {
    if (thrown instanceof HakError && ['APPROVAL_CLOSED', 'NOT_FOUND', 'NOT_AN_APPROVER'].includes(thrown.code)) return undefined;
    throw thrown;
  }
}

/** The call's result, given the user's answers about it. A yes counts only for the approval that the call itself then names. */
export async function runAnswered(api: HederaAgentAPI, attempt: Attempt, answers: Answer[]): Promise<string> {
  const no = answers.find(({ approved }) => approved === false);
  if (no) return refuse(api, attempt, no);
  let result = await attempt.run();
  for (const { approvalId, approved } of answers) {
    if (approved !== true || approvalId !== awaitedBy(result)) continue;
    await record(api, approvalId, true);
    result = await attempt.run();
  }
  return result;
}

/** A call whose approval has expired runs afresh, and might then pass unasked. So after a no it is repeated only to learn what the owner has done. */
async function refuse(api: HederaAgentAPI, attempt: Attempt, { approvalId }: Answer): Promise<string> {
  const state = await record(api, approvalId, false);
  if (state === 'approved' || (state === 'used' && attempt.hasCallId)) return attempt.run();
  const [errorCode, error] =
    state === 'used'
      ? ['APPROVAL_CLOSED', 'The user said no, but the owner had already approved this call, and it was carried out. Do not make it again.']
      : ['APPROVAL_DENIED', 'The user said no to this call. Do not try to do the same another way.'];
  return JSON.stringify({ raw: { status: 'ERROR', errorCode, error, approvalId }, humanMessage: error });
}
