import type { Plugin } from 'hak-agent-kit';

import getBalanceTool, { GET_BALANCE_TOOL } from './tools/account/get-balance.js';
import sendTipTool, { SEND_TIP_TOOL } from './tools/account/send-tip.js';

export const __camel__: Plugin = {
  name: '__kebab__',
  version: '0.1.0',
  description: 'Sends tips and reads balances',
  tools: (context) => [sendTipTool(context), getBalanceTool(context)],
};

export const __camel__ToolNames = { SEND_TIP_TOOL, GET_BALANCE_TOOL } as const;
