// The built-in audit hooks. They write every outcome, refusals included, at the operator's expense.

import { AbstractHook, BUILT_IN } from './rules.js';

/** Writes one plain-text message to a topic for each call. A topic is public. */
export class HcsAuditTrailHook extends AbstractHook {
  name = 'HCS audit trail';
  description?: string;
  readonly [BUILT_IN]: object;

  constructor(
    public relevantTools: string[],
    topicId: string,
  ) {
    super();
    this[BUILT_IN] = { settings: { hcs: { topic: topicId, tools: relevantTools } } };
  }
}

/** Writes an HCS-1 file for each call, and lists it in the HCS-2 registry `sessionId`. A topic is public. */
export class HolAuditTrailHook extends AbstractHook {
  name = 'HOL audit trail';
  description?: string;
  relevantTools: string[];
  readonly [BUILT_IN]: object;

  constructor({ relevantTools, sessionId }: { relevantTools: string[]; sessionId: string }) {
    super();
    this.relevantTools = relevantTools;
    this[BUILT_IN] = { settings: { hol: { topic: sessionId, tools: relevantTools } } };
  }
}
