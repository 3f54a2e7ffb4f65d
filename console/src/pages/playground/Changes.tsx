import { isObject, toJson } from "@/lib/json";
import type { Fields } from "@/lib/records";
import styles from "./playground.module.css";

/** By path, with the new values. */
export interface Change {
  added: Fields;
  changed: Fields;
  removed: string[];
}

function leavesOf(fields: Fields, prefix = ""): [string, unknown][] {
  return Object.entries(fields).flatMap(([key, value]) =>
    isObject(value) && Object.keys(value).length ? leavesOf(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

export function changeBetween(before: Fields, after: Fields): Change {
  const [old, now] = [new Map(leavesOf(before)), new Map(leavesOf(after))];
  return {
    added: Object.fromEntries([...now].filter(([path]) => !old.has(path))),
    changed: Object.fromEntries(
      [...now].filter(([path, value]) => old.has(path) && toJson(old.get(path)) !== toJson(value)),
    ),
    removed: [...old.keys()].filter((path) => !now.has(path)),
  };
}

export function Changes({ added, changed, removed }: Change) {
  const valued = (fields: Fields) => Object.entries(fields).map(([path, value]) => `${path}: ${toJson(value)}`);
  const lines = [
    ...valued(added).map((text) => ["+", "success", text]),
    ...valued(changed).map((text) => ["~", "warning", text]),
    ...removed.map((path) => ["−", "danger", path]),
  ];
  if (!lines.length) return <small className="muted">No change</small>;
  return (
    <ul className={styles.changes}>
      {lines.map(([mark, tone, text]) => (
        <li key={text} className="mono" data-tone={tone}>
          <b>{mark}</b> {text}
        </li>
      ))}
    </ul>
  );
}
