import { client, taggedOf, type Schemas } from "@/api/client";
import { ifMatch, named, type Stored, type Versioned } from "@/api/stored";

export type Transform = Schemas["Transform"];
export type Engine = Transform["engine"];

/** What a source does to each event. */
export interface Work {
  transform: Transform;
  enrich: Schemas["Enrichment"][];
}

export const STARTERS: Record<Engine, Transform> = {
  elastic: { engine: "elastic", config: "processors:\n  - set:\n      field: event.kind\n      value: event\n" },
  vrl: { engine: "vrl", config: '.event.kind = "event"\n' },
  vector: {
    engine: "vector",
    config:
      'transforms:\n  parse:\n    type: remap\n    inputs: [events]\n    source: |\n      .event.kind = "event"\n',
  },
};

export const UNSAVED_WORK: Versioned<Work> = { data: { transform: STARTERS.elastic, enrich: [] }, etag: "" };

/** A source with no transform is shown with a first one to build on. */
export function storedWork(source: string): Stored<Work> {
  return {
    async read() {
      const { data, etag } = await taggedOf(client.GET("/api/v1/sources/{name}", named(source)));
      const { transform, enrich = [] } = data;
      return { data: { transform: transform ?? STARTERS.elastic, enrich }, etag };
    },
    write: (work, etag) =>
      client.PUT("/api/v1/sources/{name}", { ...named(source), ...ifMatch(etag), body: { ...work, source } }),
  };
}
