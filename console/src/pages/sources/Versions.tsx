import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Source } from "@/api/sources";
import { Async, Badge, Button, Dialog, Table } from "@/ui";
import { Diff } from "@/ui/Diff";
import { readDefinition } from "./Definition";

const newestFirst = (a: string, b: string) => b.localeCompare(a, "en", { numeric: true });

export function Versions({ source, onDeploy }: { source: Source; onDeploy?: (version: string) => void }) {
  const [shown, setShown] = useState<string>();
  const versions = source.versions.toSorted(newestFirst);
  return (
    <>
      <Table
        label="Versions"
        rows={versions}
        rowKey={(version) => version}
        columns={[
          {
            header: "Version",
            cell: (version) => (
              <span className="row">
                <code>{version}</code>
                {version === source.deployed_version && <Badge tone="success">running</Badge>}
                {version === source.current && <Badge>saved last</Badge>}
              </span>
            ),
          },
          {
            header: "Actions",
            quiet: true,
            cell: (version) => (
              <span className="row end">
                {onDeploy && version !== source.deployed_version && (
                  <Button small aria-label={`Deploy ${version}`} onClick={() => onDeploy(version)}>
                    Deploy
                  </Button>
                )}
                <Button small aria-label={`What changed in ${version}`} onClick={() => setShown(version)}>
                  What changed
                </Button>
              </span>
            ),
          },
        ]}
      />
      {shown && (
        <Changes
          name={source.source}
          version={shown}
          previous={versions[versions.indexOf(shown) + 1]}
          onClose={() => setShown(undefined)}
        />
      )}
    </>
  );
}

function Changes({
  name,
  version,
  previous,
  onClose,
}: {
  name: string;
  version: string;
  previous?: string;
  onClose: () => void;
}) {
  const texts = useQuery({
    queryKey: ["changes", name, version, previous],
    queryFn: async () => ({
      before: previous ? (await readDefinition(name, previous)).text : "",
      after: (await readDefinition(name, version)).text,
    }),
  });
  return (
    <Dialog title={`${name} ${version}`} size="wide" onClose={onClose}>
      <Async query={texts}>{(pair) => <Diff {...pair} />}</Async>
    </Dialog>
  );
}
