import { type BaseMessage, ToolMessage } from '@langchain/core/messages';
import { StructuredTool } from '@langchain/core/tools';

import type { HederaAgentAPI } from '../api.js';
import type { Loose, ParsedOutput, ToolInfo, ToolType } from '../types.js';
import { callIdOf, looksRandom } from './call-id.js';
import { Toolkit } from './shared.js';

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
  ) {
    super();
    [this.name, this.method, this.description, this.schema, this.toolType] = [method, method, description, schema, toolType];
    this.responseParsingFunction = api.parserOf(method);
  }

  /** Leaves the checking to the kit, which takes an exact amount as a string, words a mistake for the model, and audits it. */
  override call(...args: Loose[]): Promise<Loose> {
    return Reflect.apply(super.call, Object.create(this, { schema: { value: { type: 'object' } } }), args);
  }

  protected _call(params: unknown, _manager?: unknown, config: Invocation = {}): Promise<string> {
    return this.api.run(this.method, params, { signal: config.signal, callId: this.toolType === 'query' ? undefined : callId(this.method, config) });
  }
}

export class HederaLangchainToolkit extends Toolkit {
  readonly tools: HederaAgentKitTool[] = this.offered().map((tool) => new HederaAgentKitTool(this.api, tool));

  getTools(): HederaAgentKitTool[] {
    return this.tools;
  }
}

export interface ParsedToolMessage {
  toolName: string;
  toolCallId: string;
  parsedData: ParsedOutput;
}

/** Reads the results of the kit's tools out of an agent's messages. */
export class ResponseParserService {
  readonly #seen = new Set<string>();

  constructor(private readonly tools: HederaAgentKitTool[]) {}

  /** The results that this service has not given before. In return-bytes mode `parsedData.raw.bytes` is a plain `Uint8Array`. */
  parseNewToolMessages({ messages = [] }: { messages?: BaseMessage[] }): ParsedToolMessage[] {
    return messages.filter((message) => ToolMessage.isInstance(message)).flatMap(({ id, name, text, tool_call_id: toolCallId }) => {
      const tool = this.tools.find((one) => one.name === name);
      if (!tool || this.#seen.has(id ?? toolCallId)) return [];
      this.#seen.add(id ?? toolCallId);
      return [{ toolName: tool.name, toolCallId, parsedData: tool.responseParsingFunction(text) }];
    });
  }
}
