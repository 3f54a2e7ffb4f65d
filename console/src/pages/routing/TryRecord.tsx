import { useMutation, useQuery } from "@tanstack/react-query";
import { client, dataOf } from "@/api/client";
import { toJson } from "@/lib/json";
import { parseRecord } from "@/lib/records";
import { useDebounced } from "@/lib/useDebounced";
import { useCan } from "@/session/session";
import { Async, Button, Card, ErrorNotice, Field, Select, Stats } from "@/ui";
import { CodeEditor } from "@/ui/editor";

const PROTOCOLS = ["http", "grpc", "otlp", "splunk_hec", "prometheus_rw", "syslog", "beats", "fluent", "gelf"];

interface Sample {
  text: string;
  protocol: string;
}

export function useExplanation(sample: Sample) {
  const { text, protocol } = useDebounced(sample);
  return useQuery({
    queryKey: ["explanation", text, protocol],
    queryFn: () =>
      dataOf(
        client.POST("/api/v1/ingest/rules/explain", { body: { record: parseRecord(text), ingest: { protocol } } }),
      ),
    enabled: !!text.trim(),
  });
}

async function newestRecord(): Promise<string> {
  const { rows } = await dataOf(client.POST("/api/v1/search", { body: { limit: 1 } }));
  if (!rows[0]) throw new Error("no record has been stored yet");
  return toJson(rows[0]._json, 2);
}

interface Props {
  sample: Sample;
  onChange: (sample: Sample) => void;
  explanation: ReturnType<typeof useExplanation>;
}

export function TryRecord({ sample, onChange, explanation }: Props) {
  const setText = (text: string) => onChange({ ...sample, text });
  const fetching = useMutation({ mutationFn: newestRecord, onSuccess: setText });
  const useNewest = useCan()("query:run") && (
    <Button small busy={fetching.isPending} onClick={() => fetching.mutate()}>
      Use the newest record
    </Button>
  );
  return (
    <Card title="Try a record" actions={useNewest}>
      <CodeEditor
        label="Record"
        language="json"
        height="220px"
        placeholder='{"observer": {"type": "firewall"}}'
        value={sample.text}
        onChange={setText}
      />
      <Field label="Arrives by">
        <Select
          options={PROTOCOLS}
          value={sample.protocol}
          onChange={(protocol) => onChange({ ...sample, protocol })}
        />
      </Field>
      <ErrorNotice error={fetching.error} />
      {explanation.isEnabled ? (
        <Async query={explanation}>
          {({ source, org_id, topic }) => <Stats items={{ Source: source, Org: org_id, Topic: topic }} />}
        </Async>
      ) : (
        <p className="muted">
          See which saved rule would take a record, and why those above it would not. Nothing is stored.
        </p>
      )}
    </Card>
  );
}
