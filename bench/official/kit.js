// The official kit with its ten core plugins, on the network that BENCH_SETUP gives. It has no policy unless that lists `onlyTools`.
import net from 'node:net';

import { HederaAgentAPI, HederaMirrornodeServiceDefaultImpl, ToolDiscovery } from '@hashgraph/hedera-agent-kit';
import { allCorePlugins } from '@hashgraph/hedera-agent-kit/plugins';
import { MaxRecipientsPolicy, RejectToolPolicy } from '@hashgraph/hedera-agent-kit/policies';
import { Client, LedgerId, PrivateKey } from '@hiero-ledger/sdk';

const { nodes, mirrorUrl, account, signs, onlyTools } = JSON.parse(process.env.BENCH_SETUP);

// The kit and the SDK have default addresses of their own. None of them is ever dialled.
const allowed = new Set([...Object.keys(nodes), new URL(mirrorUrl).host]);
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const [{ host, port }] = args.flat();
  if (!allowed.has(`${host}:${port}`)) throw new Error(`${host}:${port} is not the sandbox`);
  return connect.apply(this, args);
};

const client = Client.forNetwork(nodes, { scheduleNetworkUpdate: false }).setLedgerId(LedgerId.LOCAL_NODE);
// By default the wait between polls for a receipt doubles, up to 8 seconds.
client.setMinBackoff(250).setMaxBackoff(250).setMaxAttempts(100);
if (signs) client.setOperator(account.accountId, PrivateKey.fromStringDer(account.privateKey));

const mirrornodeService = new HederaMirrornodeServiceDefaultImpl(LedgerId.LOCAL_NODE);
mirrornodeService.baseUrl = `${mirrorUrl}/api/v1`;

const context = { mode: signs ? 'autonomous' : 'returnBytes', accountId: account.accountId, mirrornodeService };
const tools = new ToolDiscovery(allCorePlugins).getAllTools(context);
if (onlyTools) {
  // Both policies that the kit ships, as tight as they go: one recipient to a call, and no other tool that writes.
  const others = tools.filter(({ method, toolType }) => toolType !== 'query' && !onlyTools.includes(method));
  context.hooks = [new MaxRecipientsPolicy(1), new RejectToolPolicy(others.map(({ method }) => method))];
}
export const kit = new HederaAgentAPI(client, context, tools);
