// For the tests of plugins and policies.

import { HederaAgentAPI } from './api.js';
import { jsonSchemaOf } from './bridge/schema.js';
import { allCorePlugins } from './plugins.js';
import { Sandbox } from './sandbox.js';
import type { Configuration, Loose, Plugin, Rule } from './types.js';

/**
 * A toolkit on a new sandbox, paying from 0.0.1002, with a store in memory. With no `plugins` it
 * has the core ones. It keeps no process alive, so it need not be closed.
 */
export function testKit({ hooks, plugins = allCorePlugins, context, ...rest }: Configuration & { hooks?: Rule[] } = {}): HederaAgentAPI & { sandbox: Sandbox } {
  const sandbox = new Sandbox();
  return Object.assign(HederaAgentAPI.from(sandbox.client(), { store: 'memory', plugins, context: { hooks, ...context }, ...rest }), { sandbox });
}

function schemaProblems(schema: Loose, path: string): string[] {
  const fields = Object.entries<Loose>(schema.properties ?? {}).flatMap(([name, field]) => [
    ...(/^[a-z][a-zA-Z0-9]*$/.test(name) ? [] : [`${path}.${name} is not in camelCase`]),
    ...(field.description ? [] : [`${path}.${name} has no description`]),
    ...schemaProblems(field, `${path}.${name}`),
  ]);
  const isPortable = typeof schema.type === 'string';
  return [...(isPortable ? [] : [`${path} has no single type, which some model providers refuse`]), ...fields, ...(schema.items ? schemaProblems(schema.items, `${path}[]`) : [])];
}

/** Where a plugin departs from the conventions; empty if nowhere. */
export function checkPlugin(plugin: Plugin): string[] {
  const tools = plugin.tools({}).flatMap(({ method, description, parameters }) => [
    ...(/^[a-z][a-z0-9_]*_tool$/.test(method) ? [] : [`${method} is not in snake_case with _tool at the end`]),
    ...(description.trim() ? [] : [`${method} has no description`]),
    ...schemaProblems(jsonSchemaOf(parameters), method),
  ]);
  return [...(/^[a-z0-9]+(-[a-z0-9]+)*$/.test(plugin.name) ? [] : [`${plugin.name} is not in kebab-case`]), ...tools];
}
