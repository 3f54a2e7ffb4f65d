import { BookOpen, Plus, Trash2, Upload } from "lucide-react";
import { useState } from "react";
import { client, type Schemas } from "@/api/client";
import { named } from "@/api/stored";
import { formatCount } from "@/lib/format";
import { useCanOverAllOrgs } from "@/session/session";
import { Badge, Button, Empty, Menu, Page, Prose, Table } from "@/ui";
import { DeleteDialog } from "@/ui/DeleteDialog";
import { Badges } from "@/ui/ListFields";
import { PagedList } from "@/ui/PagedList";
import { FindDrawer } from "./FindDrawer";
import { LookupDialog } from "./LookupDialog";

type Lookup = Schemas["LookupStatus"];

export default function Lookups() {
  const [open, setOpen] = useState<{ to: "add" } | { to: "find" | "replace" | "delete"; lookup: Lookup }>();
  const onClose = () => setOpen(undefined);
  const canChange = useCanOverAllOrgs()("lookup:write");
  const add = canChange && (
    <Button variant="primary" icon={Plus} onClick={() => setOpen({ to: "add" })}>
      New lookup
    </Button>
  );
  const name = (lookup: Lookup) => (
    <div className="row">
      <button type="button" className="link nowrap" onClick={() => setOpen({ to: "find", lookup })}>
        {lookup.name}
      </button>
      {lookup.error && <Badge tone="danger">not reloaded</Badge>}
    </div>
  );
  const actions = (lookup: Lookup) => (
    <Menu
      label={`Actions for ${lookup.name}`}
      items={[
        { label: "Replace", icon: Upload, onSelect: () => setOpen({ to: "replace", lookup }) },
        { label: "Delete", icon: Trash2, danger: true, onSelect: () => setOpen({ to: "delete", lookup }) },
      ]}
    />
  );
  return (
    <Page
      title="Lookups"
      description="Tables that enrich events as they arrive, such as assets or bad addresses."
      actions={add}
    >
      <PagedList of={["lookups"]} list={(query) => client.GET("/api/v1/lookups", { params: { query } })}>
        {(lookups) => (
          <Table
            label="Lookups"
            rows={lookups}
            rowKey={(lookup) => lookup.name}
            columns={[
              { header: "Name", cell: name },
              { header: "From", cell: ({ source, format }) => (source ? `the source ${source}` : format) },
              { header: "Key", cell: ({ key }) => <code>{key}</code> },
              { header: "Match", cell: ({ match }) => match?.replace("_", " ") },
              { header: "Columns", cell: ({ columns }) => <Badges items={columns} /> },
              { header: "Rows", align: "right", cell: ({ rows }) => (rows === null ? "—" : formatCount(rows)) },
              canChange && { header: "Actions", quiet: true, cell: actions },
            ]}
            empty={
              <Empty icon={BookOpen} title="No lookups yet">
                <Prose>Add a file, then name it under `enrich` in a source.</Prose>
              </Empty>
            }
          />
        )}
      </PagedList>
      {open?.to === "add" && <LookupDialog onClose={onClose} />}
      {open?.to === "replace" && <LookupDialog old={open.lookup} onClose={onClose} />}
      {open?.to === "find" && <FindDrawer lookup={open.lookup} onClose={onClose} />}
      {open?.to === "delete" && (
        <DeleteDialog
          name={open.lookup.name}
          remove={() => client.DELETE("/api/v1/lookups/{name}", named(open.lookup.name))}
          onClose={onClose}
        />
      )}
    </Page>
  );
}
