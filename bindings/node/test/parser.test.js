import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { Transaction } from '@hiero-ledger/sdk';
import { HumanMessage, ToolMessage } from '@langchain/core/messages';
import { ResponseParserService, transactionToolOutputParser } from 'hak-agent-kit/parser';
import { coreAccountPlugin } from 'hak-agent-kit/plugins';
import { HederaAgentAPI, Sandbox } from 'hak-agent-kit';

import { pay } from './support.js';

const TOOL = 'transfer_hbar_tool';
const kit = HederaAgentAPI.from(new Sandbox().client(null), { plugins: [coreAccountPlugin], context: { mode: 'returnBytes', accountId: '0.0.1002' } });
const output = await kit.run(TOOL, pay(5));
const message = (content, more = {}) => new ToolMessage({ name: TOOL, tool_call_id: 'call_0', content, ...more });

test('the parser imports nothing but files of its own, which use nothing of Node', () => {
  const files = [new URL('../esm/response-parser.js', import.meta.url)];
  for (const file of files) {
    const code = readFileSync(file, 'utf8');
    assert.doesNotMatch(code, /\b(Buffer|process|require)\b/);
    for (const [, name] of code.matchAll(/(?:from|import)\s*\(?'([^']+)'/g)) {
      assert.match(name, /^\.\/[\w-]+\.js$/);
      files.push(new URL(name, file));
    }
  }
  assert.ok(files.length > 1);
});

test('bytes and their Effects are read from each form that a message takes', () => {
  const { bytes, ...forTheModel } = JSON.parse(output);
  const forms = [
    message(output),
    JSON.parse(JSON.stringify(message(output))),
    message(output).toDict(),
    { type: 'tool', name: TOOL, tool_call_id: 'call_0', content: [{ type: 'text', text: output }] },
    message(JSON.stringify(forTheModel)),
  ];
  for (const form of forms) {
    const [{ toolName, toolCallId, parsedData: { raw } }] = new ResponseParserService([{ name: TOOL }]).parseNewToolMessages({ messages: [new HumanMessage('Pay.'), null, form] });
    assert.deepEqual([toolName, toolCallId, raw.bytes], [TOOL, 'call_0', Uint8Array.from(bytes.data)]);
    assert.equal(Transaction.fromBytes(raw.bytes).hbarTransfers.get('0.0.1003').toString(), '5 ℏ');
    assert.match(raw.summary.join(' '), /5 HBAR.*0\.0\.1003/);
  }
});

test("each result is given once, also under a reused call id, and other tools' messages are passed over", async () => {
  const others = ['sunny', '{"humanMessage":"hello"}', 'null', output].map((content) => message(content, { name: 'weather' }));
  const messages = [message(output), ...others, message(await kit.run(TOOL, pay(-1)))];
  const parser = new ResponseParserService([{ name: TOOL }]);
  assert.deepEqual(parser.parseNewToolMessages({ messages }).map(({ parsedData }) => parsedData.raw.status), ['SUCCESS', 'ERROR']);
  assert.deepEqual([parser.parseNewToolMessages({ messages }), parser.parseNewToolMessages()], [[], []]);
  assert.throws(() => new ResponseParserService(), /needs the tools/);
});

test('text that is no result is a PARSE_ERROR', () => {
  for (const text of ['', 'null', '[]', '{"bytesBase64":"%"}']) assert.equal(transactionToolOutputParser(text).raw.status, 'PARSE_ERROR', text);
});
