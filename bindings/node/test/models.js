// Scripted models. A turn is a list of calls, each `{ name, args, id }`; when none is left, the model says "Done."
import { AIMessage } from '@langchain/core/messages';
import { MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { MockLanguageModelV3, convertArrayToReadableStream } from 'ai/test';

/** For the AI SDK. A turn may also be an error. */
export function aiModel(...turns) {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const doGenerate = async () => {
    const turn = turns.shift();
    if (turn instanceof Error) throw turn;
    const content = turn?.map(({ name, args, id }) => ({ type: 'tool-call', toolCallId: id, toolName: name, input: JSON.stringify(args) }));
    return { content: content ?? [{ type: 'text', text: 'Done.' }], finishReason: { unified: turn ? 'tool-calls' : 'stop' }, usage, warnings: [] };
  };
  const doStream = async () => {
    const { content, finishReason } = await doGenerate();
    return { stream: convertArrayToReadableStream([...content.filter(({ type }) => type === 'tool-call'), { type: 'finish', finishReason, usage }]) };
  };
  return new MockLanguageModelV3({ doGenerate, doStream });
}

/** A LangGraph graph of one turn, whose calls all run in one node. */
export function graphOf(tools, calls, node = new ToolNode(tools), options = { checkpointer: new MemorySaver() }) {
  return new StateGraph(MessagesAnnotation)
    .addNode('model', () => ({ messages: [new AIMessage({ content: '', tool_calls: calls })] }))
    .addNode('tools', node)
    .addEdge(START, 'model')
    .addEdge('model', 'tools')
    .compile(options);
}

/** An ADK session. `say` gives the parts of a run's events, and `requests` has what the model was sent. */
export async function adkChat(tools, turns) {
  const { BaseLlm, InMemoryRunner, LlmAgent } = await import('@google/adk');
  const [left, requests] = [structuredClone(turns), []];
  class Scripted extends BaseLlm {
    async *generateContentAsync({ contents, config }) {
      requests.push(JSON.parse(JSON.stringify({ contents, config })));
      yield { content: { role: 'model', parts: left.shift()?.map((functionCall) => ({ functionCall })) ?? [{ text: 'Done.' }] } };
    }
  }
  const runner = new InMemoryRunner({ agent: new LlmAgent({ name: 'clerk', model: new Scripted({ model: 'scripted' }), tools }), appName: 'test' });
  const { id: sessionId, userId } = await runner.sessionService.createSession({ appName: 'test', userId: 'ana' });
  async function say(part, abortSignal) {
    const newMessage = { role: 'user', parts: [typeof part === 'string' ? { text: part } : part] };
    const parts = [];
    for await (const event of runner.runAsync({ userId, sessionId, newMessage, abortSignal })) parts.push(...(event.content?.parts ?? []));
    return parts;
  }
  return { say, requests, runner };
}
