// Reading a serialised result back, as a framework hands it over.

import type { Loose, ParsedOutput } from './types.js';

/** A failure's `error` as a model is sent it, since the message has its words. */
const SEE_MESSAGE = 'See humanMessage.';

/** Bytes in any of the shapes that JSON gives them. */
export function toUint8Array(bytes: Loose): Uint8Array {
  return Uint8Array.from(Object.values<number>(bytes.data ?? bytes));
}

/** A result's bytes. What a model is sent, and a framework then stores, has them only in base64. */
function bytesOf({ bytes, bytesBase64 }: Loose): Uint8Array | undefined {
  if (bytes) return toUint8Array(bytes);
  return bytesBase64 ? Uint8Array.from(atob(bytesBase64), (byte) => byte.charCodeAt(0)) : undefined;
}

/** A result of either mode, in one shape. Keys beside `raw` are moved into it. */
export function lift({ raw, humanMessage, ...beside }: Loose): ParsedOutput {
  const bytes = bytesOf(beside);
  if (!bytes) return { raw: { ...raw, ...beside, ...(raw?.error === SEE_MESSAGE && { error: humanMessage }) }, humanMessage };
  return { raw: { ...beside, bytes }, humanMessage: 'The transaction is ready to sign. Nothing has been sent.' };
}

/** Reads a transaction tool's result. `raw.status` is `PARSE_ERROR` if the text is not one. */
export function transactionToolOutputParser(output: string): ParsedOutput {
  try {
    const parsed = lift(JSON.parse(output));
    if (typeof parsed.humanMessage === 'string') return parsed;
  } catch {
    // It is reported below.
  }
  return { raw: { status: 'PARSE_ERROR', originalOutput: output }, humanMessage: "The tool's output could not be parsed as a result." };
}

/** Reads a query tool's result. */
export const untypedQueryOutputParser: (output: string) => ParsedOutput = transactionToolOutputParser;

/** A result in the official kit's form, with any bytes as bytes. */
export function withBytes(json: string): Loose {
  const result = JSON.parse(json);
  return result.bytes ? { ...result, bytes: toUint8Array(result.bytes) } : result;
}
