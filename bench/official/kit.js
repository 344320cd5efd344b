// The official kit with its ten core plugins and no policy, on the network that BENCH_SETUP gives.
import net from 'node:net';

import { HederaAgentAPI, HederaMirrornodeServiceDefaultImpl, ToolDiscovery } from '@hashgraph/hedera-agent-kit';
import { allCorePlugins } from '@hashgraph/hedera-agent-kit/plugins';
import { Client, LedgerId, PrivateKey } from '@hiero-ledger/sdk';

const { nodes, mirrorUrl, account, signs } = JSON.parse(process.env.BENCH_SETUP);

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
export const kit = new HederaAgentAPI(client, context, new ToolDiscovery(allCorePlugins).getAllTools(context));
