/** A failure with one of the kit's stable codes, such as `INVALID_CONFIG`. */
export class HakError extends Error {
  override name = 'HakError';

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function messageOf(thrown: unknown): string {
  try {
    return String((thrown as Error | undefined)?.message ?? thrown) || 'an error with no message';
  } catch {
    return 'an error that cannot be read';
  }
}

/** Throws an exception of the native library, whose message begins with its code. */
export function rethrow(thrown: unknown): never {
  const [, code, message] = /^([A-Z_]+): (.*)$/s.exec(messageOf(thrown)) ?? [];
  throw code ? new HakError(code, message) : thrown;
}

export function natively<T>(work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    rethrow(thrown);
  }
}
