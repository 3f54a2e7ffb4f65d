import { useQuery } from "@tanstack/react-query";
import { useSearchParam } from "@/lib/useSearchParam";
import { useCan } from "@/session/session";
import { Async, Page } from "@/ui";
import { storedWork, UNSAVED_WORK } from "./work";
import { Workbench } from "./Workbench";

export default function Playground() {
  const [source, setSource] = useSearchParam("source", "main");
  const canRead = useCan()("source:read");
  const work = useQuery({
    queryKey: ["work", source],
    queryFn: () => (canRead ? storedWork(source).read() : UNSAVED_WORK),
  });
  if (work.data) return <Workbench key={source} source={source} onSource={setSource} stored={work.data} />;
  return (
    <Page title="Transforms">
      <Async query={work}>{() => null}</Async>
    </Page>
  );
}
