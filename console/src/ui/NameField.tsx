import { Field, Input } from "./Field";

interface Props {
  value: string;
  onChange: (name: string) => void;
}

/** For a definition that is being made. */
export function NameField({ value, onChange }: Props) {
  return (
    <Field label="Name" hint="Letters, digits, `-` and `_`. It cannot change later.">
      <Input required value={value} onChange={(name) => onChange(name.trim())} />
    </Field>
  );
}

interface Described {
  description?: string;
}

export function DescriptionField({ draft, set }: { draft: Described; set: (changes: Described) => void }) {
  return (
    <Field label="Description">
      <Input value={draft.description ?? ""} onChange={(description) => set({ description })} />
    </Field>
  );
}
