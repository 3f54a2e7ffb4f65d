import { KeySquare } from "lucide-react";
import { useState } from "react";
import { client, dataOf, taggedOf, type Schemas } from "@/api/client";
import { ifMatch, named } from "@/api/stored";
import { useCanOverAllOrgs } from "@/session/session";
import { Ago, Badge, Field, Select } from "@/ui";
import { Collection } from "@/ui/Collection";
import type { FormProps } from "@/ui/EditDialog";
import { NameField } from "@/ui/NameField";
import { MEMBER_COLUMNS, MemberFields } from "./members";
import { SecretDialog } from "./SecretDialog";

const LIFETIMES = { 7: "A week", 30: "30 days", 90: "90 days", 365: "A year", 3650: "Ten years" };

function KeyFields({ draft, set, isNew }: FormProps<Schemas["NewApiKey"]>) {
  return (
    <>
      {isNew && <NameField value={draft.name} onChange={(name) => set({ name })} />}
      {isNew && (
        <Field label="Lasts">
          <Select<string>
            options={LIFETIMES}
            value={`${draft.expires_in_days}`}
            onChange={(days) => set({ expires_in_days: Number(days) })}
          />
        </Field>
      )}
      <MemberFields draft={draft} set={set} />
    </>
  );
}

function Expiry({ at }: { at: string }) {
  return new Date(at) < new Date() ? <Badge tone="danger">expired</Badge> : <Ago time={at} />;
}

export function ApiKeys() {
  const [issued, setIssued] = useState<Schemas["IssuedApiKey"]>();
  return (
    <>
      <Collection
        noun="API key"
        icon={KeySquare}
        about="For scripts and other programs that call the API."
        canChange={useCanOverAllOrgs()("api_key:write")}
        list={(query) => client.GET("/api/v1/api-keys", { params: { query } })}
        nameOf={(key) => key.name}
        columns={[{ header: "Expires", cell: (key) => <Expiry at={key.expires_at} /> }, ...MEMBER_COLUMNS]}
        Fields={KeyFields}
        blank={{ name: "", enabled: true, expires_in_days: 90 }}
        create={(body) => dataOf(client.POST("/api/v1/api-keys", { body })).then(setIssued)}
        stored={({ name }) => ({
          read: () => taggedOf(client.GET("/api/v1/api-keys/{name}", named(name))),
          write: (body, etag) => client.PUT("/api/v1/api-keys/{name}", { ...named(name), ...ifMatch(etag), body }),
        })}
        remove={({ name }) => client.DELETE("/api/v1/api-keys/{name}", named(name))}
        consequence="It stops working at once."
      />
      {issued && (
        <SecretDialog
          title={`The key ${issued.name}`}
          secret={issued.key}
          usage="Send it as `X-API-Key`, or as a bearer token."
          onClose={() => setIssued(undefined)}
        />
      )}
    </>
  );
}
