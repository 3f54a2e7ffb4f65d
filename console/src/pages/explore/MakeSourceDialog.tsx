import { useState } from "react";
import { useNavigate } from "react-router";
import { api, ApiError, client } from "@/api/client";
import { useChange } from "@/api/queries";
import { formatPercent } from "@/lib/format";
import { asText } from "@/lib/json";
import { slug } from "@/lib/slug";
import { toYaml } from "@/lib/yaml";
import { useCan } from "@/session/session";
import { Async, Checkbox, CodeBlock, Field, FormDialog, Input, Table, Warnings } from "@/ui";

const SCHEMA = "/api/v1/schemas/definitions/{path}";

/** Storing columns at a path that is taken would add a version to someone else's schema. */
async function unusedSchemaPath(source: string, number = 1): Promise<string> {
  const path = `meta/sources/${source}${number > 1 ? `-${number}` : ""}`;
  try {
    await client.GET(SCHEMA, { params: { path: { path } } });
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return path;
    throw error;
  }
  return unusedSchemaPath(source, number + 1);
}

export function MakeSourceDialog({ query, onClose }: { query: string; onClose: () => void }) {
  const navigate = useNavigate();
  const mayAddSchema = ["schema:read", "schema:write"].every(useCan());
  const draft = api.useQuery(
    "post",
    "/api/v1/source-drafts",
    { body: { query } },
    { gcTime: 0, meta: { costly: true } },
  );
  const [typed, setTyped] = useState<string>();
  const [leftOut, setLeftOut] = useState<string[]>([]);
  // What an attempt has made already, so that a retry goes on from there.
  const [isCreated, setCreated] = useState(false);
  const [schema, setSchema] = useState<{ path: string; leftOut: string[] }>();
  const name = typed ?? slug(draft.data?.match.value ?? "new source").replace(/^[\d-]+/, "");

  const creation = useChange(
    async () => {
      const columns =
        draft.data?.columns.filter(({ path }) => !leftOut.includes(path)).map(({ column }) => column) ?? [];
      const source = { source: name, match: draft.data?.match };
      const hasSchema = mayAddSchema && columns.length > 0;
      // The source first, as it is what may be refused; then its schema.
      if (!isCreated) await client.POST("/api/v1/sources", { body: source });
      setCreated(true);
      if (!hasSchema) return;
      const schemaPath = schema?.path ?? (await unusedSchemaPath(name));
      if (schema?.leftOut !== leftOut)
        await client.PUT(SCHEMA, {
          params: { path: { path: schemaPath } },
          body: { summary: "Drafted from a search", columns },
        });
      setSchema({ path: schemaPath, leftOut });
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
      submit={isCreated ? "Finish source" : "Create source"}
      change={creation}
      disabled={!draft.data}
      onClose={onClose}
    >
      <Async query={draft}>
        {({ match, columns, warnings }) => (
          <>
            <Field label="Name" hint="Also the name of its table. Nothing is routed to it until you deploy it.">
              <Input value={name} onChange={setTyped} disabled={isCreated} required />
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
