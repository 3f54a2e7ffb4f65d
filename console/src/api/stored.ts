import { toJson } from "@/lib/json";
import { ApiError } from "./client";

export interface Versioned<Value> {
  data: Value;
  etag: string;
}

/** One definition on the server. `write` is refused if the ETag is stale. */
export interface Stored<Value> {
  read: () => Promise<Versioned<Value>>;
  write: (value: Value, etag: string) => Promise<unknown>;
}

/** Spread into a call's options. */
export const named = (name: string) => ({ params: { path: { name } } });
export const ifMatch = (etag: string) => ({ headers: { "If-Match": etag } });

/** For a route with no ETag: the value is its own tag, and is read again just before it is written. */
export function comparedFirst<Value>(get: () => Promise<Value>, put: (value: Value) => Promise<unknown>) {
  const read = () => get().then((data) => ({ data, etag: toJson(data) }));
  const write = async (value: Value, etag: string) => {
    if ((await read()).etag !== etag) throw new ApiError(412, {});
    return put(value);
  };
  return { read, write } satisfies Stored<Value>;
}
