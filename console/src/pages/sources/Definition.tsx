import { useQuery } from "@tanstack/react-query";
import { client } from "@/api/client";
import { readWritten, type Source } from "@/api/sources";
import { parseYaml, toYaml } from "@/lib/yaml";
import { useCan } from "@/session/session";
import { Async, Button, Card, ErrorNotice } from "@/ui";
import { UnsavedGuard } from "@/ui/UnsavedGuard";
import { useEdit, type Tagged } from "@/ui/useEdit";
import { SourceEditor } from "./SourceEditor";

export async function readDefinition(name: string, version?: string): Promise<Tagged> {
  const { data, etag } = await readWritten(name, version);
  return { text: toYaml({ ...data, state: undefined }), etag };
}

export function Definition({ source }: { source: Source }) {
  const stored = useQuery({ queryKey: ["definition", source.source], queryFn: () => readDefinition(source.source) });
  return <Async query={stored}>{(tagged) => <Editing source={source} stored={tagged} />}</Async>;
}

function Editing({ source, stored }: { source: Source; stored: Tagged }) {
  const name = source.source;
  const mayEdit = useCan()("source:write");
  // The API keeps a key that is left out, so each one that the text lacks is cleared.
  const cleared = Object.fromEntries(Object.keys(source).map((key) => [key, null]));
  const edit = useEdit({
    stored,
    read: () => readDefinition(name),
    write: async ({ text, etag }) =>
      client.PUT("/api/v1/sources/{name}", {
        params: { path: { name }, header: { "if-match": etag } },
        body: { ...cleared, source: name, ...(parseYaml(text) as object) },
      }),
    done: "Saved. It runs once deployed.",
  });
  const actions = (
    <>
      {edit.isDirty && <Button onClick={edit.discard}>Discard</Button>}
      <Button variant="primary" disabled={!edit.isDirty} busy={edit.isSaving} onClick={edit.save}>
        Save
      </Button>
    </>
  );
  return (
    <Card>
      <ErrorNotice error={edit.error} />
      <SourceEditor
        text={edit.text}
        onChange={mayEdit ? edit.setText : undefined}
        error={edit.error}
        actions={actions}
      />
      {edit.conflict}
      {edit.isDirty && <UnsavedGuard isKeptAcrossTabs />}
    </Card>
  );
}
