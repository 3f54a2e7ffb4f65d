import { useSources } from "@/api/sources";
import { useCan } from "@/session/session";
import { Input, Select } from "./Field";

interface Props {
  value: string;
  onChange: (source: string) => void;
  /** The words for choosing no source. Unset, one must be chosen. */
  none?: string;
  "aria-label"?: string;
}

/** A role that cannot list the sources types a name. */
export function SourceSelect({ none, ...control }: Props) {
  const can = useCan();
  return can("source:read") ? <Listed none={none} {...control} /> : <Input placeholder={none} {...control} />;
}

function Listed({ none, ...control }: Props) {
  const sources = useSources();
  const names = [...(sources.data ?? []).map(({ source }) => source), control.value].filter(Boolean);
  const options = Object.fromEntries([
    ...(none ? [["", none] as const] : []),
    ...names.map((name) => [name, name] as const),
  ]);
  return <Select options={options} title={sources.error?.message} {...control} />;
}
