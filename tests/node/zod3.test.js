// The official client on zod 3.25, which many applications pin. Its schemas take an object with a
// key named `constructor` for something that is not a plain object.
import assert from 'node:assert/strict';
import { register } from 'node:module';
import { test } from 'node:test';

import { Hak } from './hak.js';

const hooks = String.raw`export const resolve = (name, context, next) => next(name.replace(/^zod(?=\/|$)/, 'zod-3.25'), context);`;
register(`data:text/javascript,${encodeURIComponent(hooks)}`);

const { z } = await import('zod/v4');
const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
const stdio = await import('@modelcontextprotocol/sdk/client/stdio.js');

test('the official client on zod 3.25 lists every tool, and gives a constructor its arguments', async (t) => {
  assert.equal(z.record(z.string(), z.unknown()).safeParse({ constructor: {} }).success, false);

  const client = await new Hak(t).connect(stdio, new Client({ name: 'test', version: '1' }), { args: ['--plugins', 'all'] });
  const { tools } = await client.listTools();
  assert.ok(Object.hasOwn(tools.find((tool) => tool.name === 'deploy_contract_tool').inputSchema.properties, 'constructor_'));

  for (const name of ['constructor_', 'constructor']) {
    const params = { bytecode: '00', [name]: '(uint8)', args: ['7'], idempotencyKey: name };
    const { structuredContent } = await client.callTool({ name: 'deploy_contract_tool', arguments: params });
    assert.equal(structuredContent.raw.status, 'SUCCESS', structuredContent.humanMessage);
  }
});
