import { ToolMessage } from '@langchain/core/messages';
import { StructuredTool } from '@langchain/core/tools';

import type { HederaAgentAPI } from '../api.js';
import type { Loose, ParsedOutput, ToolInfo, ToolType } from '../types.js';
import { callIdOf, looksRandom } from './call-id.js';
import { runInterrupting } from './langgraph.js';
import { CAN_ASK, Toolkit, forModel, isFailure } from './shared.js';

export { type ParsedToolMessage, ResponseParserService } from '../response-parser.js';
export type { ApprovalQuestion } from './questions.js';

/** What LangChain and LangGraph tell a tool. */
interface Invocation {
  signal?: AbortSignal;
  toolCall?: { id?: string };
  configurable?: Record<string, unknown>;
  state?: { messages?: unknown };
}

/** These stay the same over a resume and a replay, as the checkpoint's namespace and step do not. */
function callId(method: string, { toolCall, configurable, state }: Invocation): string | undefined {
  const id = toolCall?.id;
  if (!id) return undefined;
  const messages: Loose[] = Array.isArray(state?.messages) ? state.messages : [];
  const asking = messages.filter((message) => message?.tool_calls?.some((call: Loose) => call.id === id)).at(-1);
  return looksRandom(id, method) || looksRandom(asking?.id, method) ? callIdOf('langchain', configurable?.thread_id, asking?.id, id) : undefined;
}

/** One of the kit's tools, for LangChain. */
export class HederaAgentKitTool extends StructuredTool {
  name: string;
  description: string;
  schema: Loose;
  readonly method: string;
  readonly toolType: ToolType;
  readonly responseParsingFunction: (output: string) => ParsedOutput;

  constructor(
    private readonly api: HederaAgentAPI,
    { method, description, schema, toolType }: ToolInfo,
    private readonly asksUser = false,
  ) {
    super();
    [this.name, this.method, this.description, this.schema, this.toolType] = [method, method, description, schema, toolType];
    this.responseParsingFunction = api.parserOf(method);
  }

  /** Leaves the checking to the kit, which takes an exact amount as a string, words a mistake for the model, and audits it. */
  override call(...args: Loose[]): Promise<Loose> {
    return Reflect.apply(super.call, Object.create(this, { schema: { value: { type: 'object' } } }), args);
  }

  protected async _call(params: unknown, _manager?: unknown, config: Invocation = {}): Promise<string | ToolMessage> {
    const { api, method, name, metadata } = this;
    const [id, toolCallId] = [this.toolType === 'query' ? undefined : callId(method, config), config.toolCall?.id];
    const attempt = { run: () => api.run(method, params, { signal: config.signal, callId: id }), hasCallId: id !== undefined };
    const call = this.asksUser && (id ?? callIdOf(method, toolCallId, params));
    const content = await (call ? runInterrupting(api, attempt, call, config.configurable) : attempt.run());
    if (!toolCallId) return content;
    // No model is sent an artifact, so the program has the whole result there.
    return new ToolMessage({ content: forModel(content), artifact: content, name, metadata, tool_call_id: toolCallId, status: isFailure(JSON.parse(content)) ? 'error' : 'success' });
  }
}

export class HederaLangchainToolkit extends Toolkit {
  private static readonly [CAN_ASK] = true;
  readonly tools: HederaAgentKitTool[] = this.offered().map((tool) => new HederaAgentKitTool(this.api, tool, this.asksUser));

  getTools(): HederaAgentKitTool[] {
    return this.tools;
  }
}
