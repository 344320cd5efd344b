// Reading and replacing single fields of an encoded message, which leaves every other byte as it is.

const [VARINT, BYTES] = [0, 2];

function varint(value: number): number[] {
  const bytes = [];
  for (let rest = value; bytes.length === 0 || rest > 0; rest >>>= 7) bytes.push((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
  return bytes;
}

/** A field that holds bytes, or a number below 2³². */
export function field(number: number, value: Uint8Array | number): Buffer {
  if (typeof value === 'number') return Buffer.from([...varint((number << 3) | VARINT), ...varint(value)]);
  return Buffer.concat([Buffer.from([...varint((number << 3) | BYTES), ...varint(value.length)]), value]);
}

/** It ends at anything that is not a number or bytes, which are all that Hedera's transactions have. */
function* fields(message: Uint8Array): Generator<{ number: number; start: number; end: number; value: Buffer }> {
  let at = 0;
  const next = (): number => {
    let value = 0;
    for (let scale = 1; at < message.length; scale *= 0x80) {
      value += (message[at] & 0x7f) * scale;
      if (message[at++] < 0x80) break;
    }
    return value;
  };
  while (at < message.length) {
    const [start, key, size] = [at, next(), next()];
    if (key % 8 !== VARINT && key % 8 !== BYTES) return;
    const value = Buffer.from(message.subarray(at, (at += key % 8 === BYTES ? size : 0)));
    yield { number: Math.floor(key / 8), start, end: at, value };
  }
}

/** The bytes of each field at `path`. */
export function read(message: Uint8Array, [number, ...rest]: number[]): Buffer[] {
  const found = [...fields(message)].filter((one) => one.number === number);
  return found.flatMap(({ value }) => (rest.length > 0 ? read(value, rest) : [value]));
}

/** `message` with `value` in the field at `path`, if it has that field. */
export function replace(message: Uint8Array, [number, ...rest]: number[], value: Uint8Array | number): Buffer {
  const found = [...fields(message)].find((one) => one.number === number);
  if (!found) return Buffer.from(message);
  const replacement = field(number, rest.length > 0 ? replace(found.value, rest, value) : value);
  return Buffer.concat([message.subarray(0, found.start), replacement, message.subarray(found.end)]);
}

/** Where a `TransactionBody` has each of these. */
export const BODY = { id: [1], node: [2], maxFee: [3], hbarAccounts: [14, 1, 1, 1], firstChunkId: [27, 3, 1] };
