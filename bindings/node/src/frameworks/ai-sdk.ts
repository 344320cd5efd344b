import { type LanguageModelMiddleware, type Tool, jsonSchema } from 'ai';

import { withBytes } from '../parsers.js';
import type { Loose, ToolInfo, ToolType } from '../types.js';
import { callIdOf, looksRandom } from './call-id.js';
import { Toolkit } from './shared.js';

export type HederaAITool = Tool & { toolType: ToolType };

interface Execution {
  toolCallId?: string;
  messages?: unknown[];
  abortSignal?: AbortSignal;
}

/** The messages tell one turn from another, but two conversations can begin alike. */
function callId(method: string, scope: string | undefined, { toolCallId, messages }: Execution): string | undefined {
  const isUnique = looksRandom(toolCallId, method) || (scope && toolCallId && messages?.length);
  return isUnique ? callIdOf('ai-sdk', scope, toolCallId, messages) : undefined;
}

export class HederaAIToolkit extends Toolkit {
  readonly #offered = this.offered();
  readonly tools: Record<string, HederaAITool> = this.#adaptAll();

  /** `scope` names one conversation, so that a replay is known even if the provider's call ids are short or repeated. */
  getTools({ scope }: { scope?: string } = {}): Record<string, HederaAITool> {
    return scope ? this.#adaptAll(scope) : this.tools;
  }

  /** Changes nothing. Programs written for the official kit wrap their model in it. */
  middleware(): LanguageModelMiddleware {
    return { specificationVersion: 'v3' };
  }

  #adaptAll(scope?: string): Record<string, HederaAITool> {
    return Object.fromEntries(this.#offered.map((tool) => [tool.method, this.#adapt(tool, scope)]));
  }

  #adapt({ method, description, schema, toolType }: ToolInfo, scope?: string): HederaAITool {
    return {
      description,
      toolType,
      inputSchema: jsonSchema(schema),
      execute: async (params: unknown, execution: Execution = {}) =>
        withBytes(await this.api.run(method, params, { signal: execution.abortSignal, callId: toolType === 'query' ? undefined : callId(method, scope, execution) })),
      // The program gets real bytes; the model has them in base64.
      toModelOutput: ({ output: { bytes, ...value } }: Loose) => ({ type: 'json', value }),
    };
  }
}
