import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { client, dataOf, yamlBody } from "@/api/client";
import { useChange } from "@/api/queries";
import { isObject, parseJson, toJson } from "@/lib/json";
import { readText } from "@/lib/readText";
import { slug } from "@/lib/slug";
import { parseYaml } from "@/lib/yaml";
import { ErrorNotice, Field, FileDrop, FormDialog, Input } from "@/ui";
import { CodeEditor } from "@/ui/editor";
import { at, ROUTE, useSchemaList } from "./schema";

const OUR_KEYS = ["columns", "versions", "select"];

const isJson = (text: string) => /^\s*[{[]\s*["{]/.test(text);

function store(path: string, text: string) {
  const document = isJson(text) ? parseJson(text) : parseYaml(text);
  if (Array.isArray(document)) return client.POST("/api/v1/schemas/import", { body: { path, fields: document } });
  if (!isObject(document)) throw new Error("this is neither a schema, a mapping nor a list of fields");
  if (!OUR_KEYS.some((key) => key in document))
    return client.POST("/api/v1/schemas/import", { body: { path, mapping: document } });
  return client.PUT(ROUTE, { ...at(path), ...yamlBody(isJson(text) ? toJson(document) : text) });
}

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const navigate = useNavigate();
  const [path, setPath] = useState("");
  const [text, setText] = useState("");
  const isTaken = useSchemaList().data?.some((each) => each.path === path);
  const reading = useMutation({
    mutationFn: readText,
    onSuccess(text, file) {
      setText(text);
      setPath(
        (typed) => typed || `${/^base:/m.test(text) ? "derived" : "meta"}/${slug(file.name.replace(/\.\w+$/, ""))}`,
      );
    },
  });
  const importing = useChange(async () => dataOf(store(path, text)), {
    done: "Imported",
    onSuccess: ({ path, warnings }) => void navigate(`/schemas/${path}`, { state: warnings }),
  });
  return (
    <FormDialog
      title="Import a schema"
      size="wide"
      submit="Import"
      change={importing}
      disabled={!text.trim()}
      onClose={onClose}
    >
      <FileDrop
        label="Drop a file, or choose one"
        hint="A schema, an Elasticsearch mapping or template, or an Elastic package's fields"
        onFile={reading.mutate}
      />
      <ErrorNotice error={reading.error} />
      <CodeEditor
        label="The file's text"
        height="220px"
        language={isJson(text) ? "json" : "yaml"}
        placeholder="Or paste it here"
        value={text}
        onChange={setText}
      />
      <Field
        label="Path"
        hint={isTaken ? "This schema exists, so the import becomes its next version." : "Such as `meta/site/orders`."}
      >
        <Input required value={path} onChange={(typed) => setPath(typed.trim())} />
      </Field>
    </FormDialog>
  );
}
