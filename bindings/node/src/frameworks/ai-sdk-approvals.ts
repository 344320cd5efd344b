// Approvals as the AI SDK's tool approval.
//
// The SDK wants to know before a tool runs whether to ask, and the answer comes in a later request,
// perhaps to another process. So the question's id travels in the messages, and with it the call id.
// AI SDK 6 has no place for it in a request, so this process also remembers what it has asked.

import { randomBytes } from 'node:crypto';

import type { HederaAgentAPI } from '../api.js';
import type { CallOptions, Loose, ToolInfo } from '../types.js';
import { callIdOf, looksRandom } from './call-id.js';
import { type Answer, type ApprovalQuestion, answerTo, awaitedBy, questionAbout, record, runAnswered } from './questions.js';

/** What the SDK tells a tool. */
export interface Execution {
  toolCallId?: string;
  messages?: unknown[];
  abortSignal?: AbortSignal;
  /** The application's name for the conversation. */
  scope?: string;
}

/** What is known of a call between the SDK's steps. */
interface Notes {
  signal?: AbortSignal;
  question?: ApprovalQuestion;
  result?: string;
}

const MAX_REMEMBERED = 10_000;

const partsOf = (messages: Loose[] = []): Loose[] => messages.flatMap((message) => (Array.isArray(message?.content) ? message.content : []));

/** AI SDK 7 keeps the question as the request's reason. With 6, the application may give its id as the response's. */
const answerOf = (request: Loose, { reason, approved }: Loose): Answer | undefined => answerTo(request?.reason, approved) ?? answerTo(reason, approved);

/** The response on which the SDK is now acting, if it is for this call. An earlier call may have had the same id. */
function responseTo({ toolCallId, messages = [] }: Execution): { answer?: Answer; approved: unknown } | undefined {
  const [last, parts] = [partsOf(messages.slice(-1)), partsOf(messages)];
  if (last.some((part) => part.type === 'tool-result' && part.toolCallId === toolCallId)) return undefined;
  const request = parts.findLast((part) => part.type === 'tool-approval-request' && part.toolCallId === toolCallId);
  const response = request && last.find((part) => part.type === 'tool-approval-response' && part.approvalId === request.approvalId);
  return response && { answer: answerOf(request, response), approved: response.approved };
}

/** Names a call alike when it is asked about and when it is answered, though a chat's UI has rewritten the messages. */
function nameOf(method: string, params: unknown, { toolCallId, scope, messages = [] }: Execution): string | undefined {
  if (looksRandom(toolCallId, method)) return callIdOf(method, params, toolCallId);
  return scope ? callIdOf(method, params, toolCallId, scope, messages.filter((message: Loose) => message?.role === 'user').length) : undefined;
}

/** A dry run of a purchase sends its request, which a free service would carry out. */
function canPreview(tool: string, params: Loose): boolean {
  const usual = params?.body || params?.bodyBase64 ? 'POST' : 'GET';
  return tool !== 'x402_fetch_tool' || (typeof params === 'object' && /^(get|head)$/i.test(params?.method || usual));
}

export class ToolApprovals {
  /** By the call's input, which the SDK passes on as one object. */
  readonly #notes = new WeakMap<object, Notes>();
  /** The id of the question about each call, by the call's name. It is `null` if there have been two, since an answer could then mean either. */
  readonly #asked = new Map<string | undefined, string | null>();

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
    await this.recordDenials(execution.messages, execution.scope).catch(() => {});
    const notes = this.notesOn(params);
    const { signal } = notes;
    const isQuery = toolType === 'query';
    // A payment that nobody is asked about must wait for `execute`, which the application may have wrapped.
    if (!isQuery && !(canPreview(method, params) && (await this.api.call(method, params, { dryRun: true, signal })).raw.decision === 'ask')) return false;
    const call = callId ?? randomBytes(32).toString('hex');
    const result = await this.api.run(method, params, { signal, callId: isQuery ? undefined : call });
    notes.question = await questionAbout(this.api, result, call);
    notes.result = notes.question ? undefined : result;
    if (notes.question) this.#remember(nameOf(method, params, execution), notes.question);
    return notes.question !== undefined;
  }

  #remember(name: string | undefined, { id, approval }: ApprovalQuestion): void {
    if (!name) return;
    if (!this.#asked.has(name)) this.#asked.set(name, id);
    else if (answerTo(this.#asked.get(name), true)?.approvalId !== approval.id) this.#asked.set(name, null);
    if (this.#asked.size > MAX_REMEMBERED) this.#asked.delete(this.#asked.keys().next().value);
  }

  /** The answer of a response that does not name its question. */
  #plainAnswer(method: string, params: unknown, execution: Execution, approved: unknown): Answer | undefined {
    return answerTo(this.#asked.get(nameOf(method, params, execution)), approved);
  }

  async run({ method, toolType }: ToolInfo, params: unknown, execution: Execution, options: CallOptions): Promise<string> {
    const [notes, response] = [this.notesOn(params), responseTo(execution)];
    const known = notes.result;
    delete notes.result;
    if (known && !response) return known;
    const answer = response && (response.answer ?? this.#plainAnswer(method, params, execution, response.approved));
    const callId = toolType === 'query' ? undefined : (answer?.call ?? options.callId);
    const attempt = { run: () => this.api.run(method, params, { ...options, callId }), hasCallId: callId !== undefined };
    const result = await runAnswered(this.api, attempt, answer ? [answer] : []);
    if (response && !answer && awaitedBy(result)) {
      process.emitWarning(`An approval of ${method} did not count, because this process cannot tell which question the user saw. The call is still waiting. Give questionOf(request).id as the response's reason.`);
    }
    return result;
  }

  async recordDenials(messages: unknown[] = [], scope?: string): Promise<void> {
    for (const response of partsOf(messages).filter(({ type, approved }) => type === 'tool-approval-response' && approved === false)) {
      const isRequest = ({ type, approvalId }: Loose): boolean => type === 'tool-approval-request' && approvalId === response.approvalId;
      const until = messages.slice(0, messages.findLastIndex((message) => partsOf([message]).some(isRequest)) + 1);
      const request = partsOf(until).findLast(isRequest);
      const call = partsOf(until).findLast(({ type, toolCallId }) => type === 'tool-call' && toolCallId === request?.toolCallId);
      const answer = answerOf(request, response) ?? (call && this.#plainAnswer(call.toolName, call.input, { toolCallId: call.toolCallId, scope, messages: until }, false));
      if (answer) await record(this.api, answer.approvalId, false);
    }
  }
}
