import type { Schemas } from "@/api/client";
import { toJson } from "@/lib/json";

type Row = Schemas["FieldBlock"]["rows"][number];
type Check = NonNullable<Row["match"]>;

function testOf({ op, value, prefix, suffix, min, max }: Check): string {
  if (op === "exists") return op;
  if (op === "prefix_and_suffix") return `starts with ${toJson(prefix)} and ends with ${toJson(suffix)}`;
  if (op === "length") return `has ${min ?? 0} ${typeof max === "number" ? `to ${max}` : "or more"} characters`;
  return `${op === "equals" ? "=" : op?.replace("_", " ")} ${toJson(value)}`;
}

function checkOf(check: Check): string {
  const words = check.all ? check.all.map(checkOf).join(" and ") : `${check.field} ${testOf(check)}`;
  return check.negate ? `not (${words})` : words;
}

export function conditionOf(row: Row): string {
  return row.when ?? (row.match ? checkOf(row.match) : "any record");
}

export function actionOf(row: Row, field: string): string {
  const { value, lookup, from } = row.set[field] ?? {};
  return value ?? (lookup ? `what ${from} is an alias of` : `the value of ${from}`);
}
