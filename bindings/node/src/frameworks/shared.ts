import native from '../../native.cjs';
import { HederaAgentAPI } from '../api.js';
import { HakError } from '../errors.js';
import type { Configuration, Loose, ToolInfo, ToolkitSettings } from '../types.js';

export interface ModelConfiguration extends Configuration {
  /** Gives schemas in the form of OpenAI's strict mode, instead of the portable one. */
  strict?: boolean;
  /** Also puts an approval to the application's user: as a LangGraph interrupt, or the AI SDK's tool approval. */
  approvals?: 'framework';
}

/** Whether the user is to be asked. A toolkit that cannot ask refuses the setting. */
export function asksUser({ approvals }: ModelConfiguration, canAsk: boolean): boolean {
  if (approvals === undefined) return false;
  if (approvals !== 'framework') throw new HakError('INVALID_CONFIG', "approvals must be 'framework', or left out");
  if (!canAsk) throw new HakError('INVALID_CONFIG', "only the LangChain and AI SDK toolkits take approvals: 'framework'");
  return true;
}

/** Whether a result is a failure, as a call that waits for approval is not. */
export function isFailure(result: Loose): boolean {
  return !['SUCCESS', 'PENDING_APPROVAL'].includes((result.raw ?? result).status);
}

/** A result's JSON as a model reads it: all its keys, and of `humanMessage` only what they do not say. */
export const forModel = (json: string): string => native.forModel(json);

export type OfferedTool = ToolInfo & { strict?: boolean };

/** Marks the class of a toolkit that can put a question to the user. */
export const CAN_ASK = Symbol('can ask');

/** What the toolkits of all frameworks have in common. */
export class Toolkit {
  protected readonly api: HederaAgentAPI;
  protected readonly asksUser: boolean;
  readonly #strictForms?: Map<string, Loose>;

  constructor({ client, configuration: { strict, approvals, ...configuration } }: ToolkitSettings<ModelConfiguration>) {
    this.asksUser = asksUser({ approvals }, CAN_ASK in new.target);
    this.api = HederaAgentAPI.from(client, configuration);
    if (strict) this.#strictForms = new Map(this.api.definitions('openai-strict').map(({ function: tool }) => [tool.name, { schema: tool.parameters, strict: tool.strict }]));
  }

  /** For budgets, approvals, dry runs and shutting down. */
  getHederaAgentKitAPI(): HederaAgentAPI {
    return this.api;
  }

  protected offered(): OfferedTool[] {
    return this.api.listTools().map((tool) => ({ ...tool, ...this.#strictForms?.get(tool.method) }));
  }
}
