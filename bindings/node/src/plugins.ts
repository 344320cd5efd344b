// The built-in plugins. Their tools run in the native library.

import { runAlone } from './api.js';
import { catalogue } from './bridge/catalogue.js';
import { zodOf } from './bridge/schema.js';
import { transactionToolOutputParser } from './parsers.js';
import { BUILT_IN } from './rules.js';
import type { Plugin, Schema, Tool } from './types.js';

const toolsOf = (plugin: string) => catalogue().tools.filter((tool) => tool.plugin === plugin);

function builtIn(name: string): Plugin {
  const tools = (): Tool[] =>
    toolsOf(name).map(({ method, name: title, description, toolType, schema }) => {
      const tool: Tool & { [BUILT_IN]: string } = {
        [BUILT_IN]: name,
        method,
        name: title,
        description,
        toolType,
        outputParser: transactionToolOutputParser,
        get parameters(): Schema {
          return zodOf(schema);
        },
        execute: Object.assign<Tool['execute'], object>((client, context, params) => runAlone(tool, client, context, params), { [BUILT_IN]: name }),
      };
      return tool;
    });
  return { ...catalogue().plugins.find((plugin) => plugin.name === name), name, tools };
}

/** A plugin's method names, each under its own name in capitals. */
const namesOf = (plugin: Plugin): Readonly<Record<string, string>> => Object.fromEntries(toolsOf(plugin.name).map(({ method }) => [method.toUpperCase(), method]));

export const coreAccountPlugin = builtIn('core-account-plugin');
export const coreTokenPlugin = builtIn('core-token-plugin');
export const coreConsensusPlugin = builtIn('core-consensus-plugin');
export const coreEVMPlugin = builtIn('core-evm-plugin');
export const coreAccountQueryPlugin = builtIn('core-account-query-plugin');
export const coreTokenQueryPlugin = builtIn('core-token-query-plugin');
export const coreConsensusQueryPlugin = builtIn('core-consensus-query-plugin');
export const coreEVMQueryPlugin = builtIn('core-evm-query-plugin');
export const coreMiscQueriesPlugin = builtIn('core-misc-queries-plugin');
export const coreTransactionQueryPlugin = builtIn('core-transaction-query-plugin');
export const tokenAdminPlugin = builtIn('token-admin-plugin');
export const accountAdminPlugin = builtIn('account-admin-plugin');
export const paymentsPlugin = builtIn('payments-plugin');
export const contractsPlugin = builtIn('contracts-plugin');
export const swapsPlugin = builtIn('swaps-plugin');
export const explorerPlugin = builtIn('explorer-plugin');
export const x402Plugin = builtIn('x402-plugin');
export const guardPlugin = builtIn('guard-plugin');

/** The official kit's ten plugins. */
export const allCorePlugins: Plugin[] = [
  coreAccountPlugin,
  coreTokenPlugin,
  coreConsensusPlugin,
  coreEVMPlugin,
  coreAccountQueryPlugin,
  coreTokenQueryPlugin,
  coreConsensusQueryPlugin,
  coreEVMQueryPlugin,
  coreMiscQueriesPlugin,
  coreTransactionQueryPlugin,
];

/** Every built-in plugin. */
export const allPlugins: Plugin[] = [...allCorePlugins, tokenAdminPlugin, accountAdminPlugin, paymentsPlugin, contractsPlugin, swapsPlugin, explorerPlugin, x402Plugin, guardPlugin];

/** For paying, reading and checking limits in a small prompt. Any other plugin may be loaded beside it. */
export const treasuryPlugin: Plugin = {
  name: 'treasury',
  description: 'Paying, reading and checking limits',
  tools: (context) => allPlugins.flatMap((plugin) => plugin.tools(context)).filter(({ method }) => catalogue().treasury.includes(method)),
};

export const coreAccountPluginToolNames = namesOf(coreAccountPlugin);
export const coreTokenPluginToolNames = namesOf(coreTokenPlugin);
export const coreConsensusPluginToolNames = namesOf(coreConsensusPlugin);
export const coreEVMPluginToolNames = namesOf(coreEVMPlugin);
export const coreAccountQueryPluginToolNames = namesOf(coreAccountQueryPlugin);
export const coreTokenQueryPluginToolNames = namesOf(coreTokenQueryPlugin);
export const coreConsensusQueryPluginToolNames = namesOf(coreConsensusQueryPlugin);
export const coreEVMQueryPluginToolNames = namesOf(coreEVMQueryPlugin);
export const coreMiscQueriesPluginsToolNames = namesOf(coreMiscQueriesPlugin);
export const coreTransactionQueryPluginToolNames = namesOf(coreTransactionQueryPlugin);
export const tokenAdminPluginToolNames = namesOf(tokenAdminPlugin);
export const accountAdminPluginToolNames = namesOf(accountAdminPlugin);
export const paymentsPluginToolNames = namesOf(paymentsPlugin);
export const contractsPluginToolNames = namesOf(contractsPlugin);
export const swapsPluginToolNames = namesOf(swapsPlugin);
export const explorerPluginToolNames = namesOf(explorerPlugin);
export const x402PluginToolNames = namesOf(x402Plugin);
export const guardPluginToolNames = namesOf(guardPlugin);
