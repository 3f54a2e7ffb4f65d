import { comparedFirst } from "@/api/stored";
import { useCanOverAllOrgs } from "@/session/session";
import { EditDialog, type FormProps } from "@/ui/EditDialog";
import { CodeEditor } from "@/ui/editor";

function YamlFields({ draft, set }: FormProps<{ yaml: string }>) {
  const onChange = useCanOverAllOrgs()("rule:write") ? (yaml: string) => set({ yaml }) : undefined;
  return <CodeEditor label="YAML" language="yaml" height="55vh" value={draft.yaml} onChange={onChange} />;
}

interface Props {
  title: string;
  get: () => Promise<string>;
  put: (yaml: string) => Promise<unknown>;
  onClose: () => void;
}

/** A part of the catalogue, as its text. */
export function YamlDialog({ get, put, ...dialog }: Props) {
  const stored = comparedFirst(
    async () => ({ yaml: await get() }),
    ({ yaml }) => put(yaml),
  );
  return (
    <EditDialog size="wide" readOnly={!useCanOverAllOrgs()("rule:write")} Fields={YamlFields} {...stored} {...dialog} />
  );
}
