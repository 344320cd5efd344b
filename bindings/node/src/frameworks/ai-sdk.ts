import { type LanguageModelMiddleware, type Tool, jsonSchema } from 'ai';

import { withBytes } from '../api.js';
import type { Loose, ToolInfo, ToolType } from '../types.js';
import { Toolkit } from './shared.js';

export type HederaAITool = Tool & { toolType: ToolType };

export class HederaAIToolkit extends Toolkit {
  readonly tools: Record<string, HederaAITool> = Object.fromEntries(this.offered().map((tool) => [tool.method, this.#adapt(tool)]));

  getTools(): Record<string, HederaAITool> {
    return this.tools;
  }

  /** Changes nothing. Programs written for the official kit wrap their model in it. */
  middleware(): LanguageModelMiddleware {
    return { specificationVersion: 'v3' };
  }

  #adapt({ method, description, schema, toolType }: ToolInfo): HederaAITool {
    return {
      description,
      toolType,
      inputSchema: jsonSchema(schema),
      execute: async (params: unknown, options?: { abortSignal?: AbortSignal }) => withBytes(await this.api.run(method, params, { signal: options?.abortSignal })),
      // The program gets real bytes; the model has them in base64.
      toModelOutput: ({ output: { bytes, ...value } }: Loose) => ({ type: 'json', value }),
    };
  }
}
