// The client that tools get. The SDK has payments signed that it never sends, and each would have
// to be counted until it expired. So a payment gets a blank signature, and its real one as it is sent.

import { type AccountId, Client, type PublicKey } from '@hiero-ledger/sdk';

import { messageOf } from '../errors.js';
import type { Loose } from '../types.js';
import { BODY, read, replace } from './protobuf.js';

type Sign = (body: Uint8Array) => Promise<Uint8Array>;

const BLANK = Buffer.alloc(64);
/** Where a `SignedTransaction` has its body, and an Ed25519 or ECDSA signature. */
const [SIGNED_BODY, SIGNATURES] = [[1], [[2, 1, 3], [2, 1, 6]]];
/** A payment counts at its maximum fee until the mirror node shows it. It costs $0.0001, for which the SDK offers 1 HBAR. */
const MAX_FEE_TINYBARS = 4_000_000;
/** A gRPC status that the SDK neither retries nor holds against the node. */
const PERMISSION_DENIED = 7;

const paysItsNode = (body: Uint8Array): boolean => read(body, BODY.hbarAccounts).some((account) => read(body, BODY.node)[0]?.equals(account));

/** `request`, with its payment signed if it is a query that has a blank one. */
async function paid(request: Loose, sign: Sign): Promise<Loose> {
  const [kind, query]: [string?, Loose?] = Object.entries(request)[0] ?? [];
  const blank: Uint8Array = query?.header?.payment?.signedTransactionBytes ?? new Uint8Array();
  const place = SIGNATURES.find((path) => read(blank, path)[0]?.equals(BLANK));
  if (!kind || !place) return request;
  const body = replace(read(blank, SIGNED_BODY)[0], BODY.maxFee, MAX_FEE_TINYBARS);
  const signature = await sign(body).catch((thrown) => {
    throw Object.assign(new Error(messageOf(thrown)), { code: PERMISSION_DENIED, details: messageOf(thrown) });
  });
  const signedTransactionBytes = replace(replace(blank, SIGNED_BODY, body), place, signature);
  return { [kind]: { ...query, header: { ...query.header, payment: { signedTransactionBytes } } } };
}

/** A channel to a node, whose services pay for each query that they send. */
function paying(channel: Loose, sign: Sign): Loose {
  const service = (inner: Loose): Loose => new Proxy(inner, { get: (_, method) => async (request: Loose) => inner[method](await paid(request, sign)) });
  return new Proxy(channel, {
    get(_, key) {
      const value = channel[key];
      return value?.rpcImpl ? service(value) : typeof value === 'function' ? value.bind(channel) : value;
    },
  });
}

/** A client on the network of `own`. `sign` counts and signs a query's payment, and refuses anything else. */
export function queryClient(own: Client, account: AccountId | string | null, key: PublicKey | string | null, sign: Sign): Client {
  class QueryClient extends Client {
    override _createNetworkChannel(): Loose {
      const create: Loose = super._createNetworkChannel();
      return (...address: unknown[]) => paying(create(...address), sign);
    }
  }
  const client = new QueryClient({ network: own.network, scheduleNetworkUpdate: false }).setMirrorNetwork(own.mirrorNetwork);
  Object.defineProperty(client, 'mirrorRestApiBaseUrl', { get: () => own.mirrorRestApiBaseUrl });
  if (own.ledgerId) client.setLedgerId(own.ledgerId);
  if (account && key) client.setOperatorWith(account, key, async (body) => (paysItsNode(body) ? Buffer.from(BLANK) : sign(body)));
  return client;
}
