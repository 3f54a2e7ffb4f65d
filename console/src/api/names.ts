import type { Names } from "@/ui/ListFields";
import { client, dataOf, WHOLE_LIST } from "./client";

export function namesIn(needs: string, list: () => Promise<{ data?: { items: { name: string }[] } }>): Names {
  return { needs, read: async () => (await dataOf(list())).items.map(({ name }) => name) };
}

export const ORGS = namesIn("org:read", () => client.GET("/api/v1/orgs", WHOLE_LIST));
export const GROUPS = namesIn("group:read", () => client.GET("/api/v1/groups", WHOLE_LIST));
export const ROLES = namesIn("role:read", () => client.GET("/api/v1/roles", WHOLE_LIST));
