import { api, client, taggedOf, WHOLE_LIST, type Schemas } from "@/api/client";
import { createUnderSlug } from "@/lib/slug";

export type Dashboard = Schemas["Dashboard"];
export type Panel = Schemas["Panel"];

const PATH = "/api/v1/dashboards/{name}";

export const useDashboards = () =>
  api.useQuery("get", "/api/v1/dashboards", WHOLE_LIST, { select: (page) => page.items });

export const readDashboard = (name: string) => taggedOf(client.GET(PATH, { params: { path: { name } } }));

export const writeDashboard = (name: string, body: Dashboard, etag: string) =>
  client.PUT(PATH, { params: { path: { name }, header: { "if-match": etag } }, body });

export const deleteDashboard = (name: string) => client.DELETE(PATH, { params: { path: { name } } });

export const createDashboard = (body: Dashboard) =>
  createUnderSlug(body.title, (name) =>
    client.PUT(PATH, { params: { path: { name }, header: { "if-none-match": "*" } }, body }),
  );
