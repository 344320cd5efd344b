import type { Action, ActionResult, IAgentRuntime, Memory, State } from '@elizaos/core';

import type { Loose, ToolInfo, ToolType } from '../types.js';
import { callIdOf } from './call-id.js';
import { type Attempt, Refusal, counted, once, stepOf } from './elizaos-replays.js';
import { Toolkit } from './shared.js';

/** ElizaOS chooses an action and leaves its parameters to be asked for. */
function question({ description, schema }: ToolInfo, message: Memory, state: State | undefined, earlier: string[]): string {
  return [
    `Conversation so far:\n${state?.values?.recentMessages ?? state?.text ?? ''}`,
    `Latest message:\n${message.content.text ?? ''}`,
    `Action to take: ${description}`,
    `JSON Schema of its parameters:\n${JSON.stringify(schema)}`,
    ...earlier.map((params) => `The action has already been taken for this message with these parameters, so do not ask for that again:\n${params}`),
    'Answer with one JSON object that holds the parameters which the latest message asks for. Leave out any that it does not give.',
  ].join('\n\n');
}

/** The actions that are under way in each runtime, with the ids of their messages. */
const underWay = new WeakMap<IAgentRuntime, Map<AbortController, unknown>>();

/** ElizaOS hands an action no signal. It announces that a message's run has timed out, and lets the action go on. */
async function untilTimeout<T>(runtime: IAgentRuntime, message: Memory, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const actions = underWay.get(runtime) ?? new Map<AbortController, unknown>();
  if (!underWay.has(runtime)) {
    underWay.set(runtime, actions);
    runtime.registerEvent?.('RUN_TIMEOUT', async ({ messageId }: Loose) => {
      for (const [action, id] of actions) if (id === messageId) action.abort(new DOMException('The run timed out.', 'TimeoutError'));
    });
  }
  const action = new AbortController();
  actions.set(action, message.id);
  try {
    return await work(action.signal);
  } finally {
    actions.delete(action);
  }
}

export class HederaElizaOSToolkit extends Toolkit {
  // ElizaOS takes the first action whose name contains what the model said, before it looks at similes. So shorter names go first.
  readonly #actions = this.offered().map((tool) => this.#adapt(tool)).sort((one, other) => one.name.length - other.name.length);

  getTools(): (Action & { toolType: ToolType })[] {
    return this.#actions;
  }

  #adapt(tool: ToolInfo): Action & { toolType: ToolType } {
    const handler: Action['handler'] = async (runtime: IAgentRuntime, message, state, options, callback): Promise<ActionResult> => {
      // Some clients derive a message's id from one that is unique only within its room.
      const callId = message.id && tool.toolType !== 'query' ? callIdOf('elizaos', runtime.agentId, message.roomId, message.id) : undefined;
      const values = {};
      const { raw, humanMessage: text } = await untilTimeout(runtime, message, async (signal) => {
        const ask: Attempt['ask'] = async (earlier) => {
          const answer = await runtime.useModel('TEXT_LARGE', { prompt: question(tool, message, state, earlier) });
          signal.throwIfAborted();
          // The model's own text goes to the kit, without any words or fence round it.
          return /\{.*\}/s.exec(answer)?.[0] ?? answer ?? '';
        };
        const call: Attempt['call'] = (params) => this.api.call(tool.method, params, { callId, signal });
        if (!callId) return call(await ask([]));
        const key = `hak/${callId}/${tool.method}`;
        try {
          const { result, isKept } = await once(runtime, key, stepOf(tool, key, message, state, options?.actionPlan), { ask, call });
          if (isKept) counted.set(values, { key, message });
          return result;
        } catch (thrown) {
          if (!(thrown instanceof Refusal)) throw thrown;
          return { raw: { status: 'ERROR', errorCode: thrown.code, error: thrown.message }, humanMessage: thrown.message };
        }
      });
      await callback?.({ text, content: { raw, humanMessage: text } });
      return { success: raw.status === 'SUCCESS', text, values, data: { raw } };
    };
    const name = tool.method.toUpperCase();
    return { name, similes: [name.replace(/_TOOL$/, '')], description: tool.description, toolType: tool.toolType, validate: async () => true, handler };
  }
}
