import { useState } from "react";
import { api, client, taggedOf, WHOLE_LIST } from "@/api/client";
import { useChange } from "@/api/queries";
import { ifMatch, named } from "@/api/stored";
import { Async, Field, FormDialog, Select } from "@/ui";
import { NameField } from "@/ui/NameField";

async function addTo(hunt: string, rule: string) {
  const { data, etag } = await taggedOf(client.GET("/api/v1/hunts/{name}", named(hunt)));
  const body = { rules: [...(data.rules ?? []), rule] };
  return client.PUT("/api/v1/hunts/{name}", { ...named(hunt), ...ifMatch(etag), body });
}

export function AddToHunt({ rule, onClose }: { rule: string; onClose: () => void }) {
  const [hunt, setHunt] = useState("");
  const [name, setName] = useState(rule);
  const hunts = api.useQuery("get", "/api/v1/hunts", WHOLE_LIST);
  const adding = useChange(
    () => (hunt ? addTo(hunt, rule) : client.POST("/api/v1/hunts", { body: { name, rules: [rule] } })),
    { done: "Added", onSuccess: onClose },
  );
  return (
    <FormDialog title="Add to a hunt" submit="Add" change={adding} onClose={onClose}>
      <Async query={hunts}>
        {({ items }) => (
          <Field label="Hunt">
            <Select
              options={{ "": "A new one", ...Object.fromEntries(items.map(({ name }) => [name, name])) }}
              value={hunt}
              onChange={setHunt}
            />
          </Field>
        )}
      </Async>
      {!hunt && <NameField value={name} onChange={setName} />}
    </FormDialog>
  );
}
