import { api, WHOLE_LIST, type Schemas } from "./client";

/** A source as the API shows it: its definition, and where its versions stand. */
export type Source = Schemas["Source"] & { current: string; deployed_version: string | null; versions: string[] };

export function useSources() {
  return api.useQuery("get", "/api/v1/sources", WHOLE_LIST, { select: (page) => page.items as Source[] });
}
