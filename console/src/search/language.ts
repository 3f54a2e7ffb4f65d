/** Writes the search language. Whatever a field or a value holds, it stays one term. */
import { asText } from "@/lib/json";

const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;

/** Between quotes, the language has no way to write a curly one. */
const escaped = (text: string) => text.replace(/[^\p{L}\p{N}_]/gu, "\\$&");

export function word(text: string): string {
  if (/^\w[\w.@-]*$/.test(text) && !/^(and|or|not)$/i.test(text)) return text;
  return /[“”]/.test(text) ? escaped(text) : quoted(text);
}

/** The field for a path in the record. Bare, one that starts with `_` could be taken for the header's. */
export const recordField = (path: string) => (path.startsWith("_") ? `_json.${path}` : path);

export const recordPath = (field: string) => field.replace(/^_json\./, "");

export const fieldName = (field: string) => (/^@\w+$/.test(field) ? field : word(field));

export const has = (field: string) => `${fieldName(field)}:*`;

export function is(field: string, value: unknown): string {
  return value === null ? not(has(field)) : `${fieldName(field)}:${word(asText(value))}`;
}

export const not = (term: string) => (term.startsWith("NOT ") ? term.slice(4) : `NOT ${term}`);

export function narrowed(query: string, term: string): string {
  if (!query.trim()) return term;
  return /\bor\b|\|\|/i.test(query) ? `(${query.trim()}) AND ${term}` : `${query.trim()} AND ${term}`;
}
