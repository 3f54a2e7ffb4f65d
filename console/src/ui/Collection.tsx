import { Pencil, Plus, Trash2, type LucideIcon } from "lucide-react";
import { useState, type ReactNode } from "react";
import type { Stored } from "@/api/stored";
import { Button } from "./Button";
import { DeleteDialog } from "./DeleteDialog";
import { CreateDialog, EditDialog, type FormProps } from "./EditDialog";
import { Menu, type MenuItem } from "./Menu";
import { PagedList, type Lister } from "./PagedList";
import { Empty } from "./States";
import { Table, type Column } from "./Table";

interface Props<Row, Draft> {
  noun: string;
  icon: LucideIcon;
  about: string;
  /** Whose these are, if the same noun is listed for several owners. */
  owner?: string;
  list: Lister<Row>;
  /** How many milliseconds until the list is read again. */
  every?: () => number;
  nameOf: (row: Row) => string;
  /** After the name's. */
  columns: (Column<Row> | false)[];
  /** Beside Edit and Delete. */
  menu?: (row: Row) => (MenuItem | false)[];
  canChange: boolean;
  isFixed?: (row: Row) => boolean;
  isPermanent?: (row: Row) => boolean;
  size?: "wide";
  Fields: (form: FormProps<Draft>) => ReactNode;
  blank: NoInfer<Draft>;
  create: (draft: NoInfer<Draft>) => Promise<unknown>;
  stored: (row: Row) => Stored<NoInfer<Draft>>;
  remove: (row: Row) => Promise<unknown>;
  /** What a deletion does. */
  consequence?: string;
}

/** Definitions of one kind: their table, and the dialogs that make, edit and delete them. */
export function Collection<Row, Draft>(props: Props<Row, Draft>) {
  const { noun, nameOf, canChange, size, Fields } = props;
  const [open, setOpen] = useState<{ to: "create" } | { to: "edit" | "delete"; row: Row }>();
  const onClose = () => setOpen(undefined);
  const canEdit = (row: Row) => canChange && !props.isFixed?.(row);

  const name = (row: Row) => (
    <button type="button" className="link nowrap" onClick={() => setOpen({ to: "edit", row })}>
      {nameOf(row)}
    </button>
  );
  const actions = (row: Row) => (
    <Menu
      label={`Actions for ${nameOf(row)}`}
      items={[
        canEdit(row) && { label: "Edit", icon: Pencil, onSelect: () => setOpen({ to: "edit", row }) },
        ...(props.menu?.(row) ?? []),
        canEdit(row) &&
          !props.isPermanent?.(row) && {
            label: "Delete",
            icon: Trash2,
            danger: true,
            onSelect: () => setOpen({ to: "delete", row }),
          },
      ]}
    />
  );

  return (
    <>
      <div className="row spread wrap">
        <p className="muted">{props.about}</p>
        {canChange && (
          <Button variant="primary" icon={Plus} onClick={() => setOpen({ to: "create" })}>
            New {noun}
          </Button>
        )}
      </div>
      <PagedList of={[noun, props.owner]} list={props.list} every={props.every}>
        {(rows) => (
          <Table
            label={`${noun}s`}
            rows={rows}
            rowKey={nameOf}
            columns={[
              { header: "Name", cell: name },
              ...props.columns,
              { header: "Actions", quiet: true, cell: actions },
            ]}
            empty={<Empty icon={props.icon} title={`No ${noun}s yet`} />}
          />
        )}
      </PagedList>
      {open?.to === "create" && (
        <CreateDialog title={`New ${noun}`} blank={props.blank} create={props.create} {...{ size, Fields, onClose }} />
      )}
      {open?.to === "edit" && (
        <EditDialog
          title={nameOf(open.row)}
          readOnly={!canEdit(open.row)}
          {...props.stored(open.row)}
          {...{ size, Fields, onClose }}
        />
      )}
      {open?.to === "delete" && (
        <DeleteDialog
          name={nameOf(open.row)}
          consequence={props.consequence}
          remove={() => props.remove(open.row)}
          onClose={onClose}
        />
      )}
    </>
  );
}
