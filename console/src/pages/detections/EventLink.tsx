import { Link } from "react-router";
import { exploreLink } from "@/search/link";

const MARGIN_MS = 15 * 60_000;
const NO_EVENT = "00000000-0000-0000-0000-000000000000";

/** Opens the event in Explore. A match with no one event, such as a silence, opens its source around that time. */
export function EventLink({ source, time, uuid }: { source: string; time: string; uuid: string | null }) {
  const around = (offset: number) => new Date(Date.parse(time) + offset).toISOString();
  const query = uuid && uuid !== NO_EVENT ? `_uuid:${uuid}` : "";
  return (
    <Link className="nowrap" to={exploreLink({ source, query, from: around(-MARGIN_MS), to: around(MARGIN_MS) })}>
      {query ? "Open event" : "Open period"}
    </Link>
  );
}
