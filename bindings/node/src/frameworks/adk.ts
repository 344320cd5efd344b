import { type Context, FunctionTool } from '@google/adk';

import { withBytes } from '../parsers.js';
import type { Loose, ToolInfo, ToolType } from '../types.js';
import { callIdOf, looksRandom } from './call-id.js';
import { Toolkit, forModel } from './shared.js';

export type HederaADKTool = FunctionTool<Loose> & { toolType: ToolType };

/** ADK draws an id if the model gave none. One that the model gave may come in every turn, and is told apart by the event that has it. */
function callId(method: string, context: Context | undefined): string | undefined {
  const id = context?.functionCallId;
  if (!id) return undefined;
  const { appName, userId, id: sessionId, events } = context.invocationContext.session;
  const has = (key: 'functionCall' | 'functionResponse') => (event: (typeof events)[number]) => event.content?.parts?.some((part) => part[key]?.id === id);
  const place = events.findLastIndex(has('functionCall'));
  // An event that has had its response is an earlier call's, unless that response asked for this confirmation.
  const asking = context.toolConfirmation || !events.slice(place + 1).some(has('functionResponse')) ? events[place] : undefined;
  return asking || looksRandom(id, method) ? callIdOf('adk', appName, userId, sessionId, asking?.invocationId, asking?.id, id) : undefined;
}

/** ADK sends the model whatever can be listed. The program gets real bytes; the model has them in base64. */
function responseOf(json: string): object {
  const result = withBytes(forModel(json));
  return result.bytes ? Object.defineProperty(result, 'bytes', { enumerable: false }) : result;
}

export class HederaADKToolkit extends Toolkit {
  readonly #schemas = new Map<string, Loose>(this.api.definitions('gemini').map(({ name, parameters }) => [name, parameters]));
  readonly tools: Record<string, HederaADKTool> = Object.fromEntries(this.offered().map((tool) => [tool.method, this.#adapt(tool)]));

  getTools(): HederaADKTool[] {
    return Object.values(this.tools);
  }

  #adapt({ method, description, toolType }: ToolInfo): HederaADKTool {
    const execute = async (params: unknown, context?: Context): Promise<object> =>
      responseOf(await this.api.run(method, params, { signal: context?.abortSignal, callId: toolType === 'query' ? undefined : callId(method, context) }));
    return Object.assign(new FunctionTool<Loose>({ name: method, description, parameters: this.#schemas.get(method), execute }), { toolType });
  }
}
