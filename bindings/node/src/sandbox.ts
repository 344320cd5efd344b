// A Hedera network in this process.

import { Client, LedgerId, PrivateKey } from '@hiero-ledger/sdk';

import native from '../native.cjs';
import { HakError, natively } from './errors.js';

const SANDBOX = Symbol.for('hak.sandbox');

export interface SandboxAccount {
  accountId: string;
  keyType: 'ECDSA' | 'ED25519';
  /** DER, in hex. Anyone can derive it. */
  privateKey: string;
  evmAddress: string;
}

/** A failure that strikes the next `count` requests that it applies to. */
export interface Fault {
  type: 'busy' | 'dropReply' | 'dropRequest' | 'receiptsUnavailable' | 'nodeDown' | 'mirrorThrottled' | 'mirrorDown';
  count: number;
}

export const sandboxOf = (client: Client): native.NativeSandbox | undefined => (client as { [SANDBOX]?: native.NativeSandbox })[SANDBOX];

/** A new ledger in memory, with loopback ports that the Hiero SDK can use. */
export class Sandbox {
  /** The funded accounts: 0.0.1002 to 0.0.1011, and 0.0.1014 to 0.0.1023. */
  readonly accounts: SandboxAccount[];
  readonly nodes: Record<string, string>;
  readonly mirrorUrl: string;
  readonly #native: native.NativeSandbox;
  readonly #clients: Client[] = [];

  /** By default it takes free ports. */
  constructor({ port = 0, mirrorPort = 0 }: { port?: number; mirrorPort?: number } = {}) {
    this.#native = natively(() => new native.NativeSandbox(port, mirrorPort));
    ({ accounts: this.accounts, nodes: this.nodes, mirrorUrl: this.mirrorUrl } = JSON.parse(this.#native.readyLine()));
  }

  /** A client with one of the funded accounts as its operator, or with null, none. */
  client(operator: string | null = '0.0.1002'): Client {
    const client = new Client({ network: this.nodes, scheduleNetworkUpdate: false }).setMirrorNetwork(Object.keys(this.nodes).slice(0, 1));
    client.setLedgerId(LedgerId.LOCAL_NODE);
    if (operator !== null) client.setOperator(operator, this.key(operator));
    // The SDK takes any mirror node on loopback to be on port 5551.
    Object.defineProperty(client, 'mirrorRestApiBaseUrl', { value: `${this.mirrorUrl}/api/v1` });
    this.#clients.push(client);
    return Object.assign(client, { [SANDBOX]: this.#native });
  }

  /** The key of a funded account. */
  key(accountId: string): PrivateKey {
    const account = this.accounts.find((funded) => funded.accountId === accountId);
    if (!account) throw new HakError('INVALID_CONFIG', `${accountId} is not one of the sandbox's funded accounts`);
    return account.keyType === 'ECDSA' ? PrivateKey.fromStringECDSA(account.privateKey) : PrivateKey.fromStringED25519(account.privateKey);
  }

  /** Moves the ledger's clock on. Toolkits follow it; the SDK's own transactions do not. */
  advanceClock(seconds: number): void {
    natively(() => this.#native.advanceClock(seconds));
  }

  inject(fault: Fault): void {
    natively(() => this.#native.inject(JSON.stringify(fault)));
  }

  /** Closes its ports and its clients. */
  close(): void {
    this.#clients.splice(0).forEach((client) => client.close());
    this.#native.close();
  }
}
