// What it costs to connect each kit as an MCP server on stdio: time, memory and tokens of prompt.
import assert from 'node:assert/strict';

import { comparison, number, row, table } from '../report.js';

/** What a model is sent for a list of tools. */
const promptOf = ({ tools }) => JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, parameters: inputSchema })));

/** @param {import('../harness.js').Harness} harness */
export async function launch(harness) {
  const sandbox = await harness.sandbox();
  const kits = (file) => harness.kits(sandbox, sandbox.accounts[0], { signs: false, file });
  const sample = async ({ server: how }) => {
    const start = performance.now();
    const server = await harness.serve(how);
    const line = await server.listTools();
    const taken = { milliseconds: performance.now() - start, mebibytes: server.mebibytes() };
    await server.stop();
    return { ...taken, bytes: Buffer.byteLength(line), tools: JSON.parse(line).result.tools };
  };
  const samples = await harness.alternate(kits(), sample, harness.rounds * 3);
  const [[ours], [official]] = [samples.ours, samples.official];
  const names = ({ tools }) => tools.map(({ name }) => name).toSorted();
  assert.deepEqual(names(ours), names(official));

  const signing = (file) => sample(harness.kits(sandbox, sandbox.accounts[0], { file }).ours);
  const lists = [
    ['The official kit', official],
    ['`hak` with the same tools, `plugins = ["core"]`', ours],
    ['`hak` under the default file', await signing(harness.defaultFile())],
    ['`hak` with `plugins = ["treasury"]`', await signing({ plugins: ['treasury'] })],
  ];
  // Imported late, since its tables would make this process slower to fork.
  const { countTokens } = await import('gpt-tokenizer/encoding/o200k_base');
  const whole = countTokens(promptOf(official));
  const cells = ([kit, list]) => {
    const [bytes, tokens] = [Buffer.byteLength(promptOf(list)), countTokens(promptOf(list))];
    return [kit, list.tools.length, number(bytes), number(tokens), `${Math.round((100 * tokens) / whole)}%`];
  };
  return {
    prompt: table(['Kit', 'Tools', 'Bytes', 'Tokens of prompt', "Share of the official kit's tokens"], lists.map(cells)),
    launch: comparison([
      row('Launch to `tools/list` over stdio, ms', samples, (it) => it.milliseconds, { better: 'lower', floor: 50 }),
      row('Resident memory at that moment, MiB', samples, (it) => it.mebibytes, { better: 'lower', floor: 5 }),
      row('The whole answer to `tools/list`, bytes', samples, (it) => it.bytes, { better: 'lower', floor: 5 }),
    ]),
  };
}
