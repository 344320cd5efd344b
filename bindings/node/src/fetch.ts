// A `fetch` that pays sellers who ask by x402, through a toolkit and so within its policies.

import { createHash, randomUUID } from 'node:crypto';

import { HakError } from './errors.js';
import type { CallOptions, Loose, ParsedOutput } from './types.js';

/** What `fetch` takes, and what bounds or names the purchase. */
export interface PaidRequestInit extends RequestInit {
  /** Refuses a higher price. The amount is in HBAR, unless you name another `asset`. */
  maxAmount?: string | number;
  /** Pays only in this asset: `HBAR`, or a token's id or name. */
  asset?: string;
  /** Requests with the same key are one purchase. A request with no key is a new purchase, unless an earlier purchase of the same request is still open. */
  idempotencyKey?: string;
}

/** The payment for a response. */
export interface Purchase {
  /** The price, in display units. */
  amount: string;
  /** `HBAR` or a token's id. */
  asset: string;
  payTo: string;
  transactionId: string;
  /** Whether the ledger has shown the transfer. Until it does or cannot, the price is held from the budgets. */
  settled: boolean;
}

/** A response, with what it cost unless it was free. */
export type PaidResponse = Response & { purchase?: Purchase };

export type PaidFetch = (input: string | URL | Request, init?: PaidRequestInit) => Promise<PaidResponse>;

/** Why `fetch` has no response. After `UNKNOWN`, `PAID_NOT_DELIVERED` or `PENDING_APPROVAL`, repeating the request continues the same purchase. */
export class PurchaseError extends HakError {
  override name = 'PurchaseError';

  constructor(
    code: string,
    readonly result: ParsedOutput,
    readonly idempotencyKey: string,
  ) {
    super(code, result.humanMessage);
  }
}

const WITHOUT_BODY = [204, 205, 304];
/** The toolkit takes these for no key. */
const NO_KEY = /^\s*(|null|none|nil|undefined|n\/a)\s*$/i;

/** A form gets a new boundary each time, which would make its repeat another request. */
function withSteadyBoundary(body: Buffer, headers: Record<string, string>): Buffer {
  const [, random] = /^multipart\/form-data; ?boundary=(.+)$/.exec(headers['content-type'] ?? '') ?? [];
  if (!random) return body;
  const parts = body.toString('latin1').split(random);
  const steady = createHash('sha256').update(parts.join(''), 'latin1').digest('base64url');
  headers['content-type'] = `multipart/form-data; boundary=${steady}`;
  return Buffer.from(parts.join(steady), 'latin1');
}

function codeOf({ status, errorCode, response }: Loose): string {
  if (status === 'SUCCESS') return response ? 'RESPONSE_CUT' : 'POLICY_BLOCKED';
  return status === 'PENDING_APPROVAL' ? status : (errorCode ?? status);
}

function responseOf({ response, price, payTo, transactionId, settled }: Loose, url: string): PaidResponse {
  const { status, headers, body, bodyBase64 } = response;
  const bytes = body === undefined ? Buffer.from(bodyBase64, 'base64') : Buffer.from(body);
  const made = new Response(WITHOUT_BODY.includes(status) ? null : bytes, { status, headers: Object.entries<string>(headers).map(([name, value]): [string, string] => [name, Buffer.from(value).toString('latin1')]) });
  const purchase = price && { amount: price.amount, asset: price.asset, payTo, transactionId, settled };
  return Object.assign(Object.defineProperty(made, 'url', { value: url }), { purchase });
}

export function paidFetch(call: (method: string, params: unknown, options: CallOptions) => Promise<ParsedOutput>): PaidFetch {
  return async (input, { maxAmount, asset, idempotencyKey, ...init } = {}) => {
    const request = new Request(input, init);
    const { url, method, signal } = request;
    const headers: Record<string, string> = {};
    request.headers.forEach((value, name) => (headers[name] = value));
    const key = idempotencyKey && !NO_KEY.test(idempotencyKey) ? idempotencyKey : `fetch-${randomUUID()}`;
    const keyIsGenerated = key !== idempotencyKey;
    let body: Buffer = Buffer.from(await request.arrayBuffer());
    if (init.body instanceof FormData) body = withSteadyBoundary(body, headers);
    const bodyBase64 = body.toString('base64');
    const result = await call('x402_fetch_tool', { url, method, headers, bodyBase64, maxAmount, asset, wholeResponse: true, keyIsGenerated }, { idempotencyKey: key, signal });
    const { raw } = result;
    const isAnswer = raw.status === 'SUCCESS' || raw.errorCode === 'HTTP_ERROR';
    if (isAnswer && raw.response?.status < 600 && !raw.response.truncated) return responseOf(raw, url);
    throw new PurchaseError(codeOf(raw), result, key);
  };
}
