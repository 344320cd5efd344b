// Call ids, by which the kit knows a framework's replay. It remembers one for ever and answers it
// with the first result, so an id that two calls share would skip a payment. In doubt, give none.

import { createHash } from 'node:crypto';

/** Whether an id was drawn at random, unlike `call_0` or `functions.transfer_hbar_tool:0`, which some providers give in every turn. */
export function looksRandom(id: string | undefined, method: string): boolean {
  const symbols = (id ?? '').replace(method, '').replace(/^(functions?|call|tool|chatcmpl|msg|[^a-z\d])+|[^a-z\d]/gi, '');
  // A program may give a tool any name, so letters alone prove nothing, and nor does a closing counter.
  const digits = symbols.replace(/\d+$/, '').replace(/\D/g, '').length;
  return symbols.length >= 16 && new Set(symbols).size >= 8 && digits > 0 && !/^functions?\.|:\d+$/i.test(id ?? '');
}

/** One id from the things that together name a call, or none if they cannot be written as JSON. */
export function callIdOf(...parts: unknown[]): string | undefined {
  try {
    return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
  } catch {
    return undefined;
  }
}
