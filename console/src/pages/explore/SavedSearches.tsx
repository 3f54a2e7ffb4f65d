import { FolderOpen, Save, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, client, WHOLE_LIST, type Schemas } from "@/api/client";
import { useChange } from "@/api/queries";
import { slug } from "@/lib/slug";
import { exploreLink, type Search } from "@/search/link";
import { useCan } from "@/session/session";
import { Async, Button, Empty, Field, FormDialog, IconButton, Input, Notice, Popover } from "@/ui";
import { missingFrom, usedPartsOf } from "./ChartBuilder";
import { useExplore } from "./context";

type Saved = Schemas["SavedSearch"];

const useSaved = () => api.useQuery("get", "/api/v1/saved-searches", WHOLE_LIST, { select: (page) => page.items });

function linkTo(name: string, { chart, ...saved }: Saved) {
  return exploreLink({ ...saved, saved: name, chart: chart ?? {}, view: chart ? "chart" : "rows" });
}

function savedFrom(title: string, { source, query, sql, from, to, columns, view, chart }: Search): Saved {
  const isChart = view === "chart" && !missingFrom(usedPartsOf(chart));
  return { title, source, query, sql, from, to, columns, chart: isChart ? usedPartsOf(chart) : null };
}

export function SavedSearches() {
  const [doomed, setDoomed] = useState<string>();
  const deletion = useChange(
    () => client.DELETE("/api/v1/saved-searches/{name}", { params: { path: { name: doomed ?? "" } } }),
    {
      done: "Deleted",
      onSuccess: () => setDoomed(undefined),
    },
  );
  const trigger = (
    <Button variant="ghost" icon={FolderOpen}>
      Open
    </Button>
  );
  return (
    <>
      <Popover label="Saved searches" trigger={trigger}>
        {(close) => <SavedList close={close} onDelete={setDoomed} />}
      </Popover>
      {doomed && (
        <FormDialog
          title={`Delete ${doomed}?`}
          submit="Delete"
          danger
          change={deletion}
          onClose={() => setDoomed(undefined)}
        >
          <p>The saved search goes for everyone. No record is touched.</p>
        </FormDialog>
      )}
    </>
  );
}

function SavedList({ close, onDelete }: { close: () => void; onDelete: (name: string) => void }) {
  const can = useCan();
  return (
    <Async query={useSaved()}>
      {(saved) => (
        <div className="stack tight" onClick={close}>
          {!saved.length && <Empty title="No search is saved yet" />}
          {saved.map(({ name, definition }) => (
            <div key={name} className="row">
              <div className="grow">
                <Link to={linkTo(name, definition)}>{definition.title}</Link>
                <div className="mono muted truncate">{definition.sql ?? (definition.query || "Every record")}</div>
              </div>
              {can("dashboard:write") && (
                <IconButton icon={Trash2} label={`Delete ${definition.title}`} onClick={() => onDelete(name)} />
              )}
            </div>
          ))}
        </div>
      )}
    </Async>
  );
}

export function SaveSearch() {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button variant="ghost" icon={Save} onClick={() => setOpen(true)}>
        Save
      </Button>
      {isOpen && <SaveDialog onClose={() => setOpen(false)} />}
    </>
  );
}

function SaveDialog({ onClose }: { onClose: () => void }) {
  const { search, update } = useExplore();
  const saved = useSaved().data ?? [];
  const [typed, setTyped] = useState<string>();
  const title = typed ?? saved.find(({ name }) => name === search.saved)?.definition.title ?? "";
  const replaced = saved.find(({ definition }) => definition.title === title);
  const saving = useChange(
    async () => {
      const name = replaced?.name ?? slug(title);
      const header = replaced ? {} : { "if-none-match": "*" };
      await client.PUT("/api/v1/saved-searches/{name}", {
        params: { path: { name }, header },
        body: savedFrom(title, search),
      });
      update({ saved: name });
    },
    { done: "Saved", onSuccess: onClose },
  );
  return (
    <FormDialog title="Save this search" submit={replaced ? "Replace" : "Save"} change={saving} onClose={onClose}>
      <Field label="Title" hint="It is kept as a file beside your other definitions, with its period and columns.">
        <Input value={title} onChange={setTyped} required maxLength={200} />
      </Field>
      {replaced && (
        <Notice>{`This replaces the saved search for \`${replaced.definition.sql ?? (replaced.definition.query || "*")}\`.`}</Notice>
      )}
    </FormDialog>
  );
}
