// What user code returns, in a form that can cross to the native library.

import type { Loose } from '../types.js';

/** JSON's view of `value`, with the SDK's ids, keys and amounts as their text. */
export function plain(value: unknown): Loose {
  const asText = function (this: Loose, key: string, converted: unknown): unknown {
    const original = this[key];
    const isOpaque = Array.isArray(original) || ArrayBuffer.isView(original) || original instanceof Date;
    const hasText = typeof original === 'object' && !isOpaque && typeof original?.toString === 'function' && original.toString !== Object.prototype.toString;
    const shown = hasText || typeof original === 'bigint' ? original.toString() : converted;
    return typeof shown === 'string' ? shown.replace(/\p{Cs}/gu, '\ufffd') : shown;
  };
  return JSON.parse(JSON.stringify(value, asText) ?? 'null');
}
