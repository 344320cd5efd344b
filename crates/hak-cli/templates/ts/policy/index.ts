// A limit on what one call gives away. It judges the transaction, so it holds for every tool.
import { AbstractPolicy as Policy, type PostCoreActionParams } from 'hak-agent-kit';

const TINYBARS_PER_HBAR = 100_000_000n;

/** Lets one call give away some HBAR, and nothing else. */
export class __Pascal__ extends Policy {
  name = '__kebab__';
  description: string;
  relevantTools = ['*'];
  completeEffects = true;

  constructor(private readonly maxHbar: bigint) {
    super();
    this.description = `At most ${maxHbar} HBAR a call.`;
  }

  protected shouldBlockPostCoreAction({ effects }: PostCoreActionParams): boolean {
    const { HBAR, ...others } = effects.outflows;
    const isOnlyHbar = Object.keys(others).length === 0 && !effects.unbounded;
    if (isOnlyHbar && BigInt(HBAR?.baseUnits ?? 0) <= this.maxHbar * TINYBARS_PER_HBAR) return false;
    throw new Error(`[${this.name}] Give away at most ${this.maxHbar} HBAR, and nothing else.`);
  }
}
