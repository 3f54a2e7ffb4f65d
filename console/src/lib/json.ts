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

/** A float that a `number` would write as something else, such as `2.0`. To a pipeline's script, `2` differs. */
export class WrittenFloat {
  constructor(readonly value: number) {}

  /** As the server writes it. */
  toString(): string {
    if (Number.isInteger(this.value) && Math.abs(this.value) < 1e16)
      return Object.is(this.value, -0) ? "-0.0" : this.value.toFixed(1);
    return this.value.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
  }
}

/** For a definition that may be sent back: its floats stay floats. */
export function parseDefinition(text: string): unknown {
  return JSON.parse(text, (key, value: unknown, context?: { source?: string }) => {
    const isFloat = typeof value === "number" && /[.e]/i.test(context?.source ?? "");
    return isFloat && (Number.isInteger(value) || Math.abs(value) < 1e-6)
      ? new WrittenFloat(value)
      : exact(key, value, context);
  });
}

export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(
    value,
    (_, each: unknown) =>
      typeof each === "bigint" || each instanceof WrittenFloat ? JSON.rawJSON(each.toString()) : each,
    indent,
  );
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof WrittenFloat);
}

/** A value as a cell shows it: text bare, nothing for null, and the rest as JSON. */
export function asText(value: unknown): string {
  if (value === null || value === undefined) return "";
  return typeof value === "string" ? value : toJson(value);
}
