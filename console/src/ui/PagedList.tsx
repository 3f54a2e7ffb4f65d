import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { dataOf } from "@/api/client";
import { toJson } from "@/lib/json";
import { Async } from "./States";
import { Pager } from "./Table";

const PER_PAGE = 50;

export type Lister<Row> = (paging: {
  page: number;
  per_page: number;
}) => Promise<{ data?: { items: Row[]; total: number; page: number; per_page: number } }>;

interface Props<Row> {
  /** Names the list and its filters. A change goes back to the first page. */
  of: unknown[];
  list: Lister<Row>;
  /** How many milliseconds until it is read again. */
  every?: (rows: Row[]) => number;
  children: (rows: Row[], total: number) => ReactNode;
}

/** One of the API's lists, a page at a time. */
export function PagedList<Row>({ of, list, every, children }: Props<Row>) {
  const filters = toJson(of);
  const [place, setPlace] = useState({ filters, page: 1 });
  const page = place.filters === filters ? place.page : 1;
  const found = useQuery({
    queryKey: ["paged", filters, page],
    queryFn: () => dataOf(list({ page, per_page: PER_PAGE })),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => every?.(state.data?.items ?? []) ?? false,
  });
  return (
    <Async query={found}>
      {(shown) => (
        <>
          {children(shown.items, shown.total)}
          <Pager of={shown} onChange={(page) => setPlace({ filters, page })} />
        </>
      )}
    </Async>
  );
}
