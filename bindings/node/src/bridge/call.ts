// One call, as hooks and policies would see it in the official kit.

import { TopicMessageSubmitTransaction, Transaction } from '@hiero-ledger/sdk';

import { withBytes } from '../parsers.js';
import { BUILT_IN } from '../rules.js';
import type { Context, Loose, Tool } from '../types.js';
import { catalogue } from './catalogue.js';
import { officialForm } from './official-form.js';
import { field } from './protobuf.js';
import { Run } from './run.js';
import { withNumbers } from './schema.js';
import type { Surroundings } from './surroundings.js';

/** Wraps a `TransactionBody` as the SDK does an unfrozen transaction. */
const decode = (body: string): Transaction => Transaction.fromBytes(field(1, field(4, Buffer.from(body, 'base64'))));

/** A message that was cut into chunks, whole again; otherwise the first transaction. */
function whole(bodies: string[]): Transaction {
  const all = bodies.map(decode);
  if (!all.every((one) => one instanceof TopicMessageSubmitTransaction)) return all[0];
  return all[0].setMessage(Buffer.concat(all.map((chunk) => chunk.getMessage() ?? new Uint8Array())));
}

/** A built-in tool never reads its parameters back, so a hook that changed them would only mislead the next policy. */
function frozen(value: Loose): Loose {
  if (Array.isArray(value) || value?.constructor === Object) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

export class Call {
  /** The tool's own code, if it is JavaScript. */
  readonly run?: Run;
  readonly #rawParams: Loose;
  #normalised?: Promise<Loose>;

  constructor(
    private readonly host: Surroundings,
    private readonly tool: Tool,
    params: Loose,
    private readonly context: Context,
  ) {
    if (!(BUILT_IN in tool)) this.run = new Run(host, tool, params, context);
    this.#rawParams = this.run?.params ?? frozen(withNumbers(params, catalogue().tools.find(({ method }) => method === tool.method)?.schema));
  }

  async view({ stage, dryRun, normalised, bodies, output, effects, result }: Loose): Promise<object> {
    const view: Loose = { context: this.context, client: this.host.client, toolType: this.tool.toolType === 'query' ? 'query' : 'transaction', rawParams: this.#rawParams, dryRun };
    if (stage >= 3) {
      this.#normalised ??= this.run?.normalised() ?? officialForm(this.tool.method, this.#rawParams, normalised, this.host).then(frozen);
      view.normalisedParams = await this.#normalised;
    }
    if (stage >= 5) {
      const coreActionResult = (): Loose => this.run?.built ?? (bodies ? whole(bodies) : output);
      const transactions = (): Transaction[] => bodies?.map(decode) ?? [];
      // Decoded only if asked for, since the SDK cannot read every kind of transaction.
      for (const [name, make] of Object.entries({ coreActionResult, transactions })) {
        let made: unknown;
        Object.defineProperty(view, name, { enumerable: true, get: () => (made ??= make()) });
      }
      view.effects = effects;
    }
    if (stage === 7) view.toolResult = withBytes(JSON.stringify(result));
    return view;
  }
}
