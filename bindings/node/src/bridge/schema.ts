// Between zod and JSON Schema.

import { z } from 'zod/v3';
import { toJSONSchema } from 'zod/v4/core';
import { zodToJsonSchema } from 'zod-to-json-schema';

import type { Loose, Schema } from '../types.js';

export function jsonSchemaOf(schema: Schema & Loose): object {
  if (schema._zod) return toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return (zodToJsonSchema as (schema: unknown, options: object) => object)(schema, { $refStrategy: 'none' });
}

/** A built-in tool's portable schema, for code that expects zod. */
export function zodOf({ type, description, items, properties = {}, required = [], enum: choices }: Loose): z.ZodTypeAny {
  const field = ([name, schema]: [string, unknown]): [string, z.ZodTypeAny] => [name, required.includes(name) ? zodOf(schema) : zodOf(schema).optional()];
  const makers: Record<string, () => z.ZodTypeAny> = {
    object: () => z.object(Object.fromEntries(Object.entries(properties).map(field))).passthrough(),
    array: () => z.array(zodOf(items ?? {})),
    string: () => (choices ? z.enum(choices) : z.string()),
    number: () => z.number(),
    integer: () => z.number().int(),
    boolean: () => z.boolean(),
  };
  const made = makers[type]?.() ?? z.unknown();
  return description ? made.describe(description) : made;
}

/** `value` with each amount, which the kit keeps as exact text, as the number that `schema` advertises. */
export function withNumbers(value: Loose, schema: Loose): Loose {
  if (Array.isArray(value)) return value.map((item) => withNumbers(item, schema?.items));
  if (value === null || typeof value !== 'object') return schema?.type === 'number' ? Number(value) : value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, withNumbers(field, schema?.properties?.[name])]));
}
