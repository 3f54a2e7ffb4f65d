import { isObject } from "./json";

const isUnset = (value: unknown) => value === null || value === undefined || value === "" || value === false;

/** Without the keys that say nothing, for showing as YAML. */
export function pruned(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(pruned);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, each]) => (isUnset(each) ? [] : [[key, pruned(each)]])),
  );
}
