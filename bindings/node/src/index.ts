export { type Dialect, HederaAgentAPI } from './api.js';
export { HakError } from './errors.js';
export { type PaidFetch, type PaidRequestInit, type PaidResponse, type Purchase, PurchaseError } from './fetch.js';
export { toUint8Array, transactionToolOutputParser, untypedQueryOutputParser } from './parsers.js';
export { AbstractHook, AbstractPolicy } from './rules.js';
export type { FinishedParams, PostCoreActionParams, PostParamsNormalizationParams, PostSecondaryActionParams, PreToolExecutionParams } from './rules.js';
export { type Fault, Sandbox, type SandboxAccount } from './sandbox.js';
export { ExecuteStrategy, ReturnBytesStrategy } from './strategies.js';
export { BaseQueryTool, BaseTool, BaseTransactionTool, handleTransaction } from './tool.js';
export { AgentMode, TOOL_TYPE, isCustomMode, isReturnBytesMode } from './types.js';
export type {
  Approval,
  Budget,
  CallOptions,
  Configuration,
  Context,
  ContractDescription,
  Effect,
  Effects,
  ExecuteStrategyResult,
  FunctionDescription,
  Options,
  ParsedOutput,
  Plugin,
  RawTransactionResponse,
  ReturnBytesResult,
  ReturnBytesStrategyResult,
  Rule,
  Schema,
  Tool,
  ToolInfo,
  ToolType,
  TransactionStrategy,
} from './types.js';
