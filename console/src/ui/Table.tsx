import clsx from "clsx";
import { ChevronLeft, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { formatCount } from "@/lib/format";
import { IconButton } from "./Button";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  align?: "right";
  /** For a column of controls: only screen readers get its header, and it is as narrow as can be. */
  quiet?: boolean;
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  /** False entries are left out. */
  columns: (Column<Row> | false)[];
  rowKey: (row: Row, at: number) => string | number;
  /** Shown in place of a table with no rows. */
  empty?: ReactNode;
}

export function Table<Row>({ label, rows, columns, rowKey, empty }: TableProps<Row>) {
  const shown = columns.filter((column) => !!column);
  if (!rows.length && empty) return <div className="table-frame">{empty}</div>;
  return (
    <div className="table-frame" tabIndex={0}>
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ header, align, quiet }) => (
              <th key={header} className={clsx(align, { quiet })}>
                <span className={clsx(quiet && "visually-hidden")}>{header}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => (
            <tr key={rowKey(row, at)}>
              {shown.map(({ header, align, quiet, cell }) => (
                <td key={header} className={clsx(align, { quiet })}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface PagerProps {
  /** One of the API's pages. */
  of: { page: number; per_page: number; total: number };
  onChange: (page: number) => void;
}

export function Pager({ of: { page, per_page: size, total }, onChange }: PagerProps) {
  if (page === 1 && total <= size) return null;
  return (
    <div className="row end">
      <span className="muted">
        {formatCount(Math.min((page - 1) * size + 1, total))}–{formatCount(Math.min(page * size, total))} of{" "}
        {formatCount(total)}
      </span>
      <IconButton icon={ChevronLeft} label="Previous page" disabled={page === 1} onClick={() => onChange(page - 1)} />
      <IconButton
        icon={ChevronRight}
        label="Next page"
        disabled={page * size >= total}
        onClick={() => onChange(page + 1)}
      />
    </div>
  );
}
