import { isObject, parseJson } from "./json";

export type Fields = Record<string, unknown>;

/** One JSON object, or else an error that says what the text is instead. */
export function parseRecord(text: string): Fields {
  let record: unknown;
  try {
    record = parseJson(text);
  } catch (error) {
    throw new Error(`this is not JSON: ${(error as Error).message}`, { cause: error });
  }
  if (!isObject(record)) throw new Error("a record is a JSON object, in braces");
  return record;
}
