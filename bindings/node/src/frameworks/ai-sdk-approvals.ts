// Approvals as the AI SDK's tool approval.
//
// The SDK wants to know before a tool runs whether to ask, and the answer comes in a later request,
// perhaps to another process. So the question's id travels in the messages, and with it the call id.

import { randomBytes } from 'node:crypto';

import type { HederaAgentAPI } from '../api.js';
import type { CallOptions, Loose, ToolInfo } from '../types.js';
import { type Answer, type ApprovalQuestion, answerTo, awaitedBy, questionAbout, record, runAnswered } from './questions.js';

/** What the SDK tells a tool. */
export interface Execution {
  toolCallId?: string;
  messages?: unknown[];
  abortSignal?: AbortSignal;
}

/** What is known of a call between the SDK's steps. */
interface Notes {
  signal?: AbortSignal;
  question?: ApprovalQuestion;
  result?: string;
}

const partsOf = (messages: Loose[] = []): Loose[] => messages.flatMap((message) => (Array.isArray(message?.content) ? message.content : []));

/** AI SDK 7 keeps the question as the request's reason. With 6, the application gives its id as the response's. */
const answerOf = (request: Loose, { reason, approved }: Loose): Answer | undefined => answerTo(request?.reason, approved) ?? answerTo(reason, approved);

/** The response on which the SDK is now acting, if it is for this call. An earlier call may have had the same id. */
function responseTo({ toolCallId, messages = [] }: Execution): { answer?: Answer } | undefined {
  const [last, parts] = [partsOf(messages.slice(-1)), partsOf(messages)];
  if (last.some((part) => part.type === 'tool-result' && part.toolCallId === toolCallId)) return undefined;
  const request = parts.findLast((part) => part.type === 'tool-approval-request' && part.toolCallId === toolCallId);
  const response = request && last.find((part) => part.type === 'tool-approval-response' && part.approvalId === request.approvalId);
  return response && { answer: answerOf(request, response) };
}

/** A dry run of a purchase sends its request, which a free service would carry out. */
function canPreview(tool: string, params: Loose): boolean {
  const usual = params?.body || params?.bodyBase64 ? 'POST' : 'GET';
  return tool !== 'x402_fetch_tool' || (typeof params === 'object' && /^(get|head)$/i.test(params?.method || usual));
}

export class ToolApprovals {
  /** By the call's input, which the SDK passes on as one object. */
  readonly #notes = new WeakMap<object, Notes>();

  constructor(private readonly api: HederaAgentAPI) {}

  notesOn(params: unknown): Notes {
    if (typeof params !== 'object' || params === null) return {};
    if (!this.#notes.has(params)) this.#notes.set(params, {});
    return this.#notes.get(params)!;
  }

  /** Whether the user must answer before the call runs. If it is newly so, the call now waits in the store and its notes have the question. */
  async isNeeded({ method, toolType }: ToolInfo, params: unknown, execution: Execution, callId: string | undefined): Promise<boolean> {
    // The SDK checks again when the answer comes, and takes `false` for a forged one.
    if (responseTo(execution)) return true;
    // In case the application has not. If the store is down, the call's own result will say so.
    await this.recordDenials(execution.messages).catch(() => {});
    const notes = this.notesOn(params);
    const { signal } = notes;
    const isQuery = toolType === 'query';
    // A payment that nobody is asked about must wait for `execute`, which the application may have wrapped.
    if (!isQuery && !(canPreview(method, params) && (await this.api.call(method, params, { dryRun: true, signal })).raw.decision === 'ask')) return false;
    const call = callId ?? randomBytes(32).toString('hex');
    const result = await this.api.run(method, params, { signal, callId: isQuery ? undefined : call });
    notes.question = await questionAbout(this.api, result, call);
    notes.result = notes.question ? undefined : result;
    return notes.question !== undefined;
  }

  async run({ method, toolType }: ToolInfo, params: unknown, execution: Execution, options: CallOptions): Promise<string> {
    const [notes, response] = [this.notesOn(params), responseTo(execution)];
    const known = notes.result;
    delete notes.result;
    if (known && !response) return known;
    const answer = response?.answer;
    const callId = toolType === 'query' ? undefined : (answer?.call ?? options.callId);
    const attempt = { run: () => this.api.run(method, params, { ...options, callId }), hasCallId: callId !== undefined };
    const result = await runAnswered(this.api, attempt, answer ? [answer] : []);
    if (response && !answer && awaitedBy(result)) {
      process.emitWarning(`A yes to ${method} did not count, since it does not say which question was shown. Give questionOf(request).id as the response's reason.`);
    }
    return result;
  }

  async recordDenials(messages: unknown[] | undefined): Promise<void> {
    const parts = partsOf(messages);
    const requests = new Map(parts.filter(({ type }) => type === 'tool-approval-request').map((request) => [request.approvalId, request]));
    for (const response of parts.filter(({ type, approved }) => type === 'tool-approval-response' && approved === false)) {
      const answer = answerOf(requests.get(response.approvalId), response);
      if (answer) await record(this.api, answer.approvalId, false);
    }
  }
}
