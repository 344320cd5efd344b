import { HederaAgentAPI } from '../api.js';
import type { Configuration, Loose, ToolkitSettings } from '../types.js';

export interface ModelConfiguration extends Configuration {
  /** Gives schemas in the form of OpenAI's strict mode, instead of the portable one. */
  strict?: boolean;
}

/** What the toolkits of all frameworks have in common. */
export class Toolkit {
  protected readonly api: HederaAgentAPI;
  readonly #strictSchemas?: Map<string, Loose>;

  constructor({ client, configuration: { strict, ...configuration } }: ToolkitSettings<ModelConfiguration>) {
    this.api = HederaAgentAPI.from(client, configuration);
    if (strict) this.#strictSchemas = new Map(this.api.definitions('openai-strict').map(({ function: tool }) => [tool.name, tool.parameters]));
  }

  /** For budgets, approvals, dry runs and shutting down. */
  getHederaAgentKitAPI(): HederaAgentAPI {
    return this.api;
  }

  protected offered(): ReturnType<HederaAgentAPI['listTools']> {
    return this.api.listTools().map((tool) => ({ ...tool, schema: this.#strictSchemas?.get(tool.method) ?? tool.schema }));
  }
}
