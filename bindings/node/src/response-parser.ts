// `hak-agent-kit/parser`. It loads in a browser, so it may import no native code, Node module or framework.

import { transactionToolOutputParser } from './parsers.js';
import type { Loose, ParsedOutput } from './types.js';

export { toUint8Array, transactionToolOutputParser, untypedQueryOutputParser } from './parsers.js';
export type { ParsedOutput } from './types.js';

/** A toolkit's tool, or in a page just its name. */
export interface ParsedTool {
  name: string;
  responseParsingFunction?: (output: string) => ParsedOutput;
}

export interface ParsedToolMessage {
  toolName: string;
  toolCallId: string;
  parsedData: ParsedOutput;
}

/** The fields of a LangChain tool message: the object itself, its JSON, or its stored form. */
function toolFields(message: Loose): Loose {
  const fields = message?.kwargs ?? message?.data ?? message;
  return typeof fields?.tool_call_id === 'string' && typeof fields.name === 'string' ? fields : undefined;
}

function textOf(content: unknown): string {
  if (Array.isArray(content)) return content.map((block) => (block?.type === 'text' ? textOf(block.text) : textOf(block))).join('');
  return typeof content === 'string' ? content : '';
}

/** Reads the results of the kit's tools out of a LangChain agent's messages, also after they have been sent as JSON. */
export class ResponseParserService {
  readonly #seen = new Set<string>();

  /** It reads only the messages of `tools`, since another tool's answer could hold a stranger's bytes to sign. */
  constructor(private readonly tools: readonly ParsedTool[]) {
    if (!Array.isArray(tools)) throw new TypeError('ResponseParserService needs the tools whose results it is to read');
  }

  /** The results that this service has not given before. In return-bytes mode `parsedData.raw.bytes` is a plain `Uint8Array`. */
  parseNewToolMessages(response?: { messages?: readonly unknown[] }): ParsedToolMessage[] {
    const messages = (response?.messages ?? []).map(toolFields).filter(Boolean);
    return messages.flatMap(({ id, name: toolName, content, artifact, tool_call_id: toolCallId }) => {
      const [tool, text] = [this.tools.find(({ name }) => name === toolName), typeof artifact === 'string' ? artifact : textOf(content)];
      // Some providers give the same call id in every turn.
      const key = id ?? `${toolCallId} ${text}`;
      if (!tool || this.#seen.has(key)) return [];
      this.#seen.add(key);
      return [{ toolName, toolCallId, parsedData: (tool.responseParsingFunction ?? transactionToolOutputParser)(text) }];
    });
  }
}
