// Our Node package with the ten core plugins and no policy, in return-bytes mode.
import { HederaAgentAPI, Sandbox } from '../bindings/node/esm/index.js';
import { allCorePlugins } from '../bindings/node/esm/plugins.js';

const { account } = JSON.parse(process.env.BENCH_SETUP);
export const kit = HederaAgentAPI.from(new Sandbox().client(null), { plugins: allCorePlugins, context: { mode: 'returnBytes', accountId: account.accountId } });
