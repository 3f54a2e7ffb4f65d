import { useState } from "react";
import { useNavigate } from "react-router";
import { api, client } from "@/api/client";
import { useChange } from "@/api/queries";
import { formatPercent } from "@/lib/format";
import { asText } from "@/lib/json";
import { slug } from "@/lib/slug";
import { toYaml } from "@/lib/yaml";
import { useCan } from "@/session/session";
import { Async, Checkbox, CodeBlock, Field, FormDialog, Input, Table, Warnings } from "@/ui";

export function MakeSourceDialog({ query, onClose }: { query: string; onClose: () => void }) {
  const navigate = useNavigate();
  const mayAddSchema = useCan()("schema:write");
  const draft = api.useQuery(
    "post",
    "/api/v1/source-drafts",
    { body: { query } },
    { gcTime: 0, meta: { costly: true } },
  );
  const [typed, setTyped] = useState<string>();
  const [leftOut, setLeftOut] = useState<string[]>([]);
  const name = typed ?? slug(draft.data?.match.value ?? "new source").replace(/^[\d-]+/, "");

  const creation = useChange(
    async () => {
      const columns =
        draft.data?.columns.filter(({ path }) => !leftOut.includes(path)).map(({ column }) => column) ?? [];
      const source = { source: name, match: draft.data?.match };
      const hasSchema = mayAddSchema && columns.length > 0;
      const schemaPath = `meta/sources/${name}`;
      // The source first, as it is what may be refused; then its schema.
      await client.POST("/api/v1/sources", { body: source });
      if (!hasSchema) return;
      await client.PUT("/api/v1/schemas/definitions/{path}", {
        params: { path: { path: schemaPath } },
        body: { summary: "Drafted from a search", columns },
      });
      await client.PUT("/api/v1/sources/{name}", {
        params: { path: { name } },
        body: { source: name, schema: { meta_schema: schemaPath } },
      });
    },
    { done: "Source created", onSuccess: () => void navigate(`/sources/${name}`) },
  );

  return (
    <FormDialog
      title="Make a source from this search"
      size="wide"
      submit="Create source"
      change={creation}
      disabled={!draft.data}
      onClose={onClose}
    >
      <Async query={draft}>
        {({ match, columns, warnings }) => (
          <>
            <Field label="Name" hint="Also the name of its table. Nothing is routed to it until you deploy it.">
              <Input value={name} onChange={setTyped} required />
            </Field>
            <CodeBlock label="Match">{toYaml({ match })}</CodeBlock>
            <Warnings warnings={warnings} />
            {mayAddSchema && columns.length > 0 && (
              <Table
                label="Columns"
                rows={columns}
                rowKey={({ path }) => path}
                columns={[
                  {
                    header: "Column",
                    cell: ({ path, column }) => (
                      <Checkbox
                        label={<code>{asText(column.name)}</code>}
                        checked={!leftOut.includes(path)}
                        onChange={(isKept) =>
                          setLeftOut(isKept ? leftOut.filter((each) => each !== path) : [...leftOut, path])
                        }
                      />
                    ),
                  },
                  { header: "From", cell: ({ path }) => <code className="muted">{path}</code> },
                  { header: "Type", cell: ({ column }) => asText(column.type) },
                  { header: "Use case", cell: ({ column }) => asText(column.use_case) },
                  { header: "Coverage", align: "right", cell: (each) => formatPercent(each.coverage_pct) },
                ]}
              />
            )}
          </>
        )}
      </Async>
    </FormDialog>
  );
}
