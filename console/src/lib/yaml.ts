import { parse, parseDocument, stringify, type ScalarTag, type SchemaOptions } from "yaml";
import { WrittenFloat } from "./json";

const writtenFloat: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  identify: (value) => value instanceof WrittenFloat,
  stringify: ({ value }) => String(value),
  test: /^-?((0|[1-9]\d{0,15})\.0|[1-9](\.\d*[1-9])?e[+-]\d{2,3})$/,
  resolve(text) {
    const float = new WrittenFloat(Number(text));
    return float.toString() === text ? float : text;
  },
};

export function toYaml(value: unknown): string {
  return stringify(value, { lineWidth: 0, aliasDuplicateObjects: false, customTags: [writtenFloat] });
}

/** As the server reads it: a number is one only if it prints back the same, so `0123` and `1.10` stay text. */
const faithfulNumber: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  identify: (value) => typeof value === "number" || typeof value === "bigint",
  stringify: ({ value }) => String(value),
  test: /^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.(0|\d*[1-9]))$/,
  resolve: (text) => (/^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : Number(text)),
};

const FAITHFUL: SchemaOptions = {
  schema: "failsafe",
  customTags: ["null", "bool", writtenFloat, faithfulNumber],
  merge: true,
};

export function parseYaml(text: string): unknown {
  return parse(text, FAITHFUL);
}

/** Sets dotted keys, or takes away those that are `undefined`. Comments and all else stay as they were written. */
export function editedYaml(text: string, changes: Record<string, unknown>): string {
  const document = parseDocument(text, FAITHFUL);
  for (const [key, value] of Object.entries(changes)) {
    const path = key.split(".");
    if (value !== undefined) document.setIn(path, document.createNode(value));
    else if (document.hasIn(path)) document.deleteIn(path);
  }
  return document.toString({ lineWidth: 0 });
}
