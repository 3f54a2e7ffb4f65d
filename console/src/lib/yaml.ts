import { parse, stringify, type ScalarTag } from "yaml";

export function toYaml(value: unknown): string {
  return stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });
}

/** As the server reads it: a number is one only if it prints back the same, so `0123` and `1.10` stay text. */
const faithfulNumber: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  test: /^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.(0|\d*[1-9]))$/,
  resolve: (text) => (/^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : Number(text)),
};

export function parseYaml(text: string): unknown {
  return parse(text, { schema: "failsafe", customTags: ["null", "bool", faithfulNumber], merge: true });
}
