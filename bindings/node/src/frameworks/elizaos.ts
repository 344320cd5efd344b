import type { Action, ActionResult, IAgentRuntime, Memory, State } from '@elizaos/core';

import type { ToolInfo, ToolType } from '../types.js';
import { callIdOf } from './call-id.js';
import { Toolkit } from './shared.js';

/** ElizaOS chooses an action and leaves its parameters to be asked for. */
function question({ description, schema }: ToolInfo, message: Memory, state?: State): string {
  return [
    `Conversation so far:\n${state?.values?.recentMessages ?? state?.text ?? ''}`,
    `Latest message:\n${message.content.text ?? ''}`,
    `Action to take: ${description}`,
    `JSON Schema of its parameters:\n${JSON.stringify(schema)}`,
    'Answer with one JSON object that holds the parameters which the latest message asks for. Leave out any that it does not give.',
  ].join('\n\n');
}

export class HederaElizaOSToolkit extends Toolkit {
  readonly #actions = this.offered().map((tool) => this.#adapt(tool));

  getTools(): (Action & { toolType: ToolType })[] {
    return this.#actions;
  }

  #adapt(tool: ToolInfo): Action & { toolType: ToolType } {
    const handler: Action['handler'] = async (runtime: IAgentRuntime, message, state, _options, callback): Promise<ActionResult> => {
      const answer = await runtime.useModel('TEXT_LARGE', { prompt: question(tool, message, state) });
      // Some clients derive a message's id from one that is unique only within its room.
      const callId = message.id && tool.toolType !== 'query' ? callIdOf('elizaos', runtime.agentId, message.roomId, message.id) : undefined;
      // The model's own text goes to the kit, without any words or fence round it.
      const { raw, humanMessage: text } = await this.api.call(tool.method, /\{.*\}/s.exec(answer)?.[0] ?? answer, { callId });
      await callback?.({ text, content: { raw, humanMessage: text } });
      return { success: raw.status === 'SUCCESS', text, data: { raw } };
    };
    const name = tool.method.toUpperCase();
    return { name, similes: [name.replace(/_TOOL$/, '')], description: tool.description, toolType: tool.toolType, validate: async () => true, handler };
  }
}
