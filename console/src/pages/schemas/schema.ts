import { useQuery } from "@tanstack/react-query";
import { api, client, taggedOf, WHOLE_LIST, type Schemas } from "@/api/client";
import type { Versioned } from "@/api/stored";

export type Meta = Schemas["MetaSchema"];
export type Derived = Schemas["DerivedSchema"];
export type SchemaColumn = Schemas["SchemaColumn"];

export const ROUTE = "/api/v1/schemas/definitions/{path}";
export const PARENT = { title: "Schemas", to: "/schemas" };

export const at = (path: string) => ({ params: { path: { path } } });

export function readSchema<Schema extends Meta | Derived>(path: string) {
  return taggedOf(client.GET(ROUTE, at(path))) as Promise<Versioned<Schema>>;
}

export function useSchema<Schema extends Meta | Derived>(path: string) {
  return useQuery({ queryKey: ["schema", path], queryFn: () => readSchema<Schema>(path), enabled: !!path });
}

export function useSchemaList() {
  return api.useQuery("get", "/api/v1/schemas/definitions", WHOLE_LIST, { select: (page) => page.items });
}

export const columnsOf = (meta: Meta, version?: string | null) => meta.versions[version ?? meta.current]?.columns ?? [];

/** The path in a record that a column reads, where it simply reads one. */
export const pathOf = ({ name, expr }: SchemaColumn) =>
  /@(?:source|renamed):\s*([^\s"|]+)/.exec(expr ?? "")?.[1] ?? name;
