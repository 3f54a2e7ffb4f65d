/** Writes the search language. Whatever a field or a value holds, it stays one term. */
import { asText } from "@/lib/json";

const quoted = (text: string) => `"${text.replace(/["“”\\]/g, "\\$&")}"`;

export const word = (text: string) =>
  /^\w[\w.@-]*$/.test(text) && !/^(and|or|not)$/i.test(text) ? text : quoted(text);

/** The field for a path in the record. Bare, one that starts with `_` could be taken for the header's, and `*` for any. */
export const recordField = (path: string) => (/^(_|\*$)/.test(path) ? `_json.${path}` : path);

export const recordPath = (field: string) => field.replace(/^_json\./, "");

export const fieldName = (field: string) => (/^@\w+$/.test(field) ? field : word(field));

export const has = (field: string) => `${fieldName(field)}:*`;

export function is(field: string, value: unknown): string {
  if (value === null) return not(has(field));
  // In quotes a number is compared as text, and the store may spell it otherwise.
  return `${fieldName(field)}:${typeof value === "number" ? asText(value) : word(asText(value))}`;
}

export const not = (term: string) => (term.startsWith("NOT ") ? term.slice(4) : `NOT ${term}`);

export function narrowed(query: string, term: string): string {
  if (!query.trim()) return term;
  return /\bor\b|\|\|/i.test(query) ? `(${query.trim()}) AND ${term}` : `${query.trim()} AND ${term}`;
}
