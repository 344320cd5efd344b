import { type LanguageModelMiddleware, type Tool, jsonSchema } from 'ai';

import { withBytes } from '../parsers.js';
import type { Loose, ToolType } from '../types.js';
import { type Execution, ToolApprovals } from './ai-sdk-approvals.js';
import { callIdOf, looksRandom } from './call-id.js';
import type { ApprovalQuestion } from './questions.js';
import { CAN_ASK, type OfferedTool, Toolkit, forModel } from './shared.js';

export type { ApprovalQuestion } from './questions.js';

export type HederaAITool = Tool & { toolType: ToolType };

/** One tool's entry in AI SDK 7's `toolApproval`. */
export type HederaToolApproval = (input: unknown, options: { toolCallId: string; messages: unknown[] }) => Promise<{ type: 'user-approval'; reason?: string } | undefined>;

/** The messages tell one turn from another, but two conversations can begin alike. */
function callId({ method, toolType }: OfferedTool, scope: string | undefined, { toolCallId, messages }: Execution): string | undefined {
  const isUnique = looksRandom(toolCallId, method) || (scope && toolCallId && messages?.length);
  return isUnique && toolType !== 'query' ? callIdOf('ai-sdk', scope, toolCallId, messages) : undefined;
}

export class HederaAIToolkit extends Toolkit {
  private static readonly [CAN_ASK] = true;
  readonly #approvals = this.asksUser ? new ToolApprovals(this.api) : undefined;
  readonly #offered = this.offered();
  readonly tools: Record<string, HederaAITool> = this.#adaptAll();

  /** `scope` names one conversation, so that a replay is known even if the provider's call ids are short or repeated. */
  getTools({ scope }: { scope?: string } = {}): Record<string, HederaAITool> {
    return scope ? this.#adaptAll(scope) : this.tools;
  }

  /** With `approvals: 'framework'`, AI SDK 7's `toolApproval`. Each request then has the question, with the Effects, as its `reason`. */
  toolApproval({ scope }: { scope?: string } = {}): Record<string, HederaToolApproval> {
    const approvals = this.#approvals;
    if (!approvals) return {};
    const statusOf = (tool: OfferedTool): HederaToolApproval => async (input, execution) => {
      if (!(await approvals.isNeeded(tool, input, { ...execution, scope }, callId(tool, scope, execution)))) return undefined;
      const { question } = approvals.notesOn(input);
      return { type: 'user-approval', reason: question && `${question.message}\n${question.id}` };
    };
    return Object.fromEntries(this.#offered.map((tool) => [tool.method, statusOf(tool)]));
  }

  /** What to show the user for a `tool-approval-request` that the SDK has just made. With AI SDK 6, another process can take the answer only if the response's `reason` is its `id`. */
  questionOf(request: { toolCall: { input: unknown } }): ApprovalQuestion | undefined {
    return this.#approvals?.notesOn(request.toolCall.input).question;
  }

  /** Denies the approvals to which these messages say no. The SDK tells a tool nothing of a no, so call this before sending them. */
  async recordDenials(messages: unknown[], { scope }: { scope?: string } = {}): Promise<void> {
    await this.#approvals?.recordDenials(messages, scope);
  }

  /** Changes nothing. Programs written for the official kit wrap their model in it. */
  middleware(): LanguageModelMiddleware {
    return { specificationVersion: 'v3' };
  }

  #adaptAll(scope?: string): Record<string, HederaAITool> {
    return Object.fromEntries(this.#offered.map((tool) => [tool.method, this.#adapt(tool, scope)]));
  }

  #adapt(tool: OfferedTool, scope?: string): HederaAITool {
    const [{ method, description, schema, toolType, strict }, approvals] = [tool, this.#approvals];
    return {
      description,
      toolType,
      inputSchema: jsonSchema(schema),
      strict,
      ...(approvals && {
        onInputAvailable: ({ input, abortSignal }: Loose) => void (approvals.notesOn(input).signal = abortSignal),
        needsApproval: (params: unknown, execution: Execution) => approvals.isNeeded(tool, params, { ...execution, scope }, callId(tool, scope, execution)),
      }),
      execute: async (params: unknown, execution: Execution = {}) => {
        const options = { signal: execution.abortSignal, callId: callId(tool, scope, execution) };
        return withBytes(await (approvals ? approvals.run(tool, params, { ...execution, scope }, options) : this.api.run(method, params, options)));
      },
      // The program gets real bytes; the model has them in base64.
      toModelOutput: ({ output: { bytes, ...value } }: Loose) => ({ type: 'json', value: JSON.parse(forModel(JSON.stringify(value))) }),
    };
  }
}
