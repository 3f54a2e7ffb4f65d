import { parseDefinition } from "@/lib/json";
import { api, client, taggedOf, WHOLE_LIST, type Schemas } from "./client";

/** A source as the API shows it: its definition, and where its versions stand. */
export type Source = Schemas["Source"] & { current: string; deployed_version: string | null; versions: string[] };

export function useSources() {
  return api.useQuery("get", "/api/v1/sources", WHOLE_LIST, { select: (page) => page.items as Source[] });
}

/** A source without its defaults, and with its numbers as they were written, so that it can be sent back. */
export async function readWritten(name: string, version?: string) {
  const { data, etag } = await taggedOf(
    client.GET("/api/v1/sources/{name}/definition", {
      params: { path: { name }, query: { version } },
      parseAs: "text",
    }),
  );
  return { data: parseDefinition(data) as Partial<Source>, etag };
}
