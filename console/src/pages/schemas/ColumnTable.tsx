import { SearchX } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Badge, Empty, Input, Loading, Pager, Table, type Column } from "@/ui";
import { Clipped, Wrapped } from "@/ui/Cells";
import { pathOf, type SchemaColumn } from "./schema";

const PER_PAGE = 50;

interface Props {
  columns: SchemaColumn[];
  isLoading?: boolean;
  /** The table's columns before the name, and those after the type. */
  leading?: Column<SchemaColumn>[];
  trailing?: (Column<SchemaColumn> | false)[];
  /** Controls beside the filter, given all that it lets through. */
  tools?: (found: SchemaColumn[]) => ReactNode;
}

const DETAILS: Column<SchemaColumn>[] = [
  { header: "Index", cell: ({ use_case }) => use_case && <Badge tone="info">{use_case}</Badge> },
  { header: "Reads", cell: (column) => <Clipped>{column.expr ?? pathOf(column)}</Clipped> },
  { header: "Comment", cell: ({ comment }) => comment && <Wrapped>{comment}</Wrapped> },
];

/** ECS alone has over a thousand columns, hence the filter and the pages. */
export function ColumnTable({ columns, isLoading, leading = [], trailing = DETAILS, tools }: Props) {
  const [filter, setFilter] = useState("");
  const [wanted, setPage] = useState(1);
  const found = columns.filter((column) =>
    `${column.name} ${pathOf(column)}`.toLowerCase().includes(filter.trim().toLowerCase()),
  );
  const page = (wanted - 1) * PER_PAGE < found.length ? wanted : 1;
  return (
    <>
      <div className="row wrap">
        <Input
          type="search"
          aria-label="Filter the columns"
          placeholder="Filter the columns"
          value={filter}
          onChange={setFilter}
        />
        {tools?.(found)}
      </div>
      <Table
        label="Columns"
        rows={found.slice((page - 1) * PER_PAGE, page * PER_PAGE)}
        rowKey={({ name }) => name}
        columns={[
          ...leading,
          { header: "Column", cell: ({ name }) => <code>{name}</code> },
          { header: "Type", cell: ({ type, attribute }) => `${type}${attribute?.includes("array") ? "[]" : ""}` },
          ...trailing,
        ]}
        empty={isLoading ? <Loading /> : <Empty icon={SearchX} title="No columns" />}
      />
      <Pager of={{ page, per_page: PER_PAGE, total: found.length }} onChange={setPage} />
    </>
  );
}
