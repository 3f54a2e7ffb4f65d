/** JSON in which an integer too large for a double is a `bigint`, so that it keeps every digit. */

export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

const MAY_HOLD_LARGE_INTEGER = /(?:^|[:[,])\s*-?\d{16}/;

function exact(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = typeof value === "number" && !Number.isSafeInteger(value) ? context?.source : undefined;
  return source && /^-?\d+$/.test(source) ? BigInt(source) : value;
}

export function parseJson(text: string): unknown {
  return JSON.parse(text, MAY_HOLD_LARGE_INTEGER.test(text) ? exact : undefined);
}

export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(
    value,
    (_, each: unknown) => (typeof each === "bigint" ? JSON.rawJSON(`${each}`) : each),
    indent,
  );
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A value as a cell shows it: text bare, nothing for null, and the rest as JSON. */
export function asText(value: unknown): string {
  if (value === null || value === undefined) return "";
  return typeof value === "string" ? value : toJson(value);
}
