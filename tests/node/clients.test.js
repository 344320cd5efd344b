import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { Hak, pay } from './hak.js';
import { classic, stateless } from './sdks.js';

const CONFIG = `
[[policy]]
type = "reject_tools"
tools = ["delete_account_tool"]

[[policy]]
type = "max_amount"
limits = { HBAR = "100" }

[[policy]]
name = "large payments"
type = "max_amount"
limits = { HBAR = "50" }
action = "ask"
`;

async function balance(client) {
  const { structuredContent } = await client.callTool({ name: 'get_hbar_balance_query_tool', arguments: { accountId: '0.0.1003' } });
  return Number(structuredContent.raw.hbarBalance) - 100_000_000;
}

for (const sdk of [classic, stateless]) {
  for (const transport of ['stdio', 'HTTP']) {
    const connect = async (t, config, client) => {
      const hak = new Hak(t, config);
      return hak.connect(sdk, client, transport === 'HTTP' ? await hak.serve('mcp', '--http', '127.0.0.1:0') : {});
    };

    describe(`${sdk.name} over ${transport}`, () => {
      test('lists the tools, pays, and is refused', async (t) => {
        const client = await connect(t, CONFIG, sdk.client({ elicitation: {} }));
        const hints = new Map((await client.listTools()).tools.map((tool) => [tool.name, tool.annotations]));
        assert.equal(hints.get('transfer_hbar_tool').destructiveHint, true);
        assert.equal(hints.get('get_hbar_balance_query_tool').readOnlyHint, true);
        assert(!hints.has('delete_account_tool'));

        for (const paid of [await client.callTool(pay(4)), await client.callTool(pay(6))]) {
          assert.equal(paid.isError, false);
          assert.equal(paid.structuredContent.raw.status, 'SUCCESS');
          assert.deepEqual(JSON.parse(paid.content[0].text), paid.structuredContent);
        }

        const refusals = [
          [pay(101), 'POLICY_BLOCKED'],
          [{ name: 'delete_account_tool', arguments: { accountId: '0.0.1004' } }, 'POLICY_BLOCKED'],
          [pay(-1), 'INVALID_PARAMS'],
        ];
        for (const [call, code] of refusals) {
          const refused = await client.callTool(call);
          assert.deepEqual([refused.isError, refused.structuredContent.raw.errorCode], [true, code]);
        }
        await assert.rejects(client.callTool({ name: 'rob_bank_tool', arguments: {} }), { code: -32602 });

        // The owner has not turned elicitation on.
        const pending = await client.callTool(pay(60));
        assert.deepEqual([pending.isError, pending.structuredContent.raw.status], [false, 'PENDING_APPROVAL']);
        assert.equal(await balance(client), 10);
      });

      test('under the file that init writes, pays, is asked, is approved and is refused', async (t) => {
        const hak = new Hak(t);
        rmSync(path.join(hak.options.cwd, 'hak.toml'));
        hak.run('init');
        const client = await hak.connect(sdk, sdk.client(), transport === 'HTTP' ? await hak.serve('mcp', '--http', '127.0.0.1:0') : {});
        const call = async (request) => (await client.callTool(request)).structuredContent.raw;

        const first = await call(pay(1));
        assert.deepEqual([first.status, hak.received()], ['PENDING_APPROVAL', 0]);
        assert.equal(hak.run('approvals', 'approve', first.approvalId).raw.status, 'SUCCESS');
        assert.equal((await call(pay(45))).status, 'SUCCESS');
        const second = pay(45, { transactionMemo: 'second half' });
        const { status, approvalId } = await call(second);
        assert.deepEqual([status, hak.received()], ['PENDING_APPROVAL', 46]);
        assert.equal(hak.run('approvals', 'approve', approvalId).raw.status, 'SUCCESS');
        assert.equal((await call(second)).replayed, true);
        assert.equal((await call(pay(101))).errorCode, 'POLICY_BLOCKED');
        assert.equal(hak.received(), 91);
      });

      test('asks its user for an approval', async (t) => {
        const answers = [{ action: 'accept', content: { approve: true } }, { action: 'decline' }, { action: 'cancel' }];
        const questions = [];
        const client = sdk.client({ elicitation: { form: {} } });
        client.setRequestHandler(sdk.elicitation, ({ params }) => answers[questions.push(params.message) - 1]);
        await connect(t, `${CONFIG}[approvals]\nelicit = true`, client);

        const outcome = async (amount) => {
          const { raw } = (await client.callTool(pay(amount))).structuredContent;
          return raw.errorCode ?? raw.status;
        };
        assert.equal(await outcome(61), 'SUCCESS');
        assert.equal(await outcome(62), 'APPROVAL_DENIED');
        assert.equal(await outcome(63), 'PENDING_APPROVAL');
        assert.equal(await outcome(101), 'POLICY_BLOCKED');
        assert.equal(questions.length, 3);
        assert.match(questions[0], /61 HBAR.*0\.0\.1003/s);
        assert.equal(await balance(client), 61);
      });

      if (sdk === classic) {
        test('has its form withdrawn when it gives up on the call', async (t) => {
          const client = sdk.client({ elicitation: { form: {} } });
          const call = new AbortController();
          const withdrawn = new Promise((resolve) => {
            client.setRequestHandler(sdk.elicitation, async (_, { signal }) => {
              call.abort();
              await once(signal, 'abort');
              resolve();
              return { action: 'accept', content: { approve: true } };
            });
          });
          await connect(t, `${CONFIG}[approvals]\nelicit = true`, client);
          await assert.rejects(sdk.call(client, pay(61), { signal: call.signal }));
          await withdrawn;
          assert.equal(await balance(client), 0);
        });
      }

      test('sees the progress of a message sent in chunks', async (t) => {
        const client = await connect(t, '', sdk.client());
        const { topicId } = (await client.callTool({ name: 'create_topic_tool', arguments: {} })).structuredContent.raw;
        const steps = [];
        const call = { name: 'submit_topic_message_tool', arguments: { topicId, message: 'x'.repeat(5000) } };
        const sent = await sdk.call(client, call, { onprogress: ({ progress, total }) => steps.push([progress, total]) });
        assert.equal(sent.isError, false);
        // The client drops a notification that it reads together with the result.
        assert.deepEqual(steps[0], [1, 5]);
      });
    });
  }
}
