// Each kit as an MCP server on stdio, in return-bytes mode.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { perSecond, row } from '../report.js';
import { TRANSFER } from '../harness.js';

const clientInfo = { name: 'bench', version: '1' };

/** Resolves to the line that answers `tools/list`. */
async function listTools(child) {
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo };
  await child.ask({ jsonrpc: '2.0', id: 1, method: 'initialize', params });
  child.write({ jsonrpc: '2.0', method: 'notifications/initialized' });
  child.write({ jsonrpc: '2.0', id: 2, method: 'tools/list' });
  return child.readLine();
}

export async function launch(harness, sandbox) {
  const sample = async ({ server }) => {
    const start = performance.now();
    const child = harness.start(server);
    const line = await listTools(child);
    const milliseconds = performance.now() - start;
    const kibibytes = Number(execFileSync('ps', ['-o', 'rss=', '-p', String(child.process.pid)]));
    await child.stop();
    return { milliseconds, kibibytes, bytes: Buffer.byteLength(line), tools: JSON.parse(line).result.tools.length };
  };
  const samples = await harness.alternate(harness.kits(sandbox, sandbox.accounts[0], { signs: false }), sample, harness.rounds * 3);
  assert(samples.ours[0].tools >= samples.official[0].tools, 'hak lists fewer tools than the official kit');
  return [
    row('Launch to `tools/list` over stdio, ms', samples, (it) => it.milliseconds, { better: 'lower', floor: 50 }),
    row('Resident memory then, MiB', samples, (it) => it.kibibytes / 1024, { better: 'lower', floor: 5 }),
    row('Size of that list, bytes', samples, (it) => it.bytes, { better: 'lower', floor: 5 }),
  ];
}

export async function mcp(harness, sandbox) {
  const kits = harness.kits(sandbox, sandbox.accounts[0], { signs: false });
  const clients = { ours: new Client(clientInfo), official: new Client(clientInfo) };
  const sample = async (client) => {
    const start = performance.now();
    let calls = 0;
    while (performance.now() - start < harness.milliseconds) {
      const [{ text }] = (await client.callTool({ name: TRANSFER.tool, arguments: TRANSFER.params })).content;
      assert(text.includes('"status":"SUCCESS"') && !text.includes('"replayed"'), text);
      calls++;
    }
    return { calls, micros: (performance.now() - start) * 1000 };
  };
  try {
    for (const [side, client] of Object.entries(clients)) {
      await client.connect(new StdioClientTransport({ ...kits[side].server, stderr: 'ignore' }));
    }
    const samples = await harness.alternate(clients, sample);
    return [row('Serial MCP calls a second, unsigned', samples, perSecond, { better: 'higher', floor: 1.3 })];
  } finally {
    await Promise.all(Object.values(clients).map((client) => client.close()));
  }
}
