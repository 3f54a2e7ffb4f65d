import { Columns3, Zap } from "lucide-react";
import { formatTime } from "@/lib/format";
import { asText, isObject, toJson } from "@/lib/json";
import { recordField } from "@/search/language";
import { Badge, CopyButton, Dialog, IconButton, JsonTree, type JsonPath } from "@/ui";
import { useExplore } from "./context";
import { FilterButtons } from "./FilterButtons";
import { isOwnColumn, type Row } from "./records";

const isBlank = (value: unknown) => value === null || value === "" || (isObject(value) && !Object.keys(value).length);

export function RecordDrawer({ row, onClose }: { row: Row; onClose: () => void }) {
  const { toggleColumn, promote } = useExplore();
  const source = asText(row._source);
  const filled = Object.entries(row).filter(
    ([name, value]) => !isBlank(value) && name !== "_json" && name !== "timestamp",
  );
  const parts = {
    Columns: Object.fromEntries(filled.filter(([name]) => isOwnColumn(name))),
    Record: row._json,
    Header: Object.fromEntries(filled.filter(([name]) => !isOwnColumn(name))),
  };

  const actionsIn = (part: string) => (path: JsonPath, value: unknown) => {
    if (typeof value === "object" && value) return null;
    // A search looks inside arrays, so positions are no part of a field's name.
    const dotted = path.filter((step) => typeof step === "string").join(".");
    const field = part === "Record" ? recordField(dotted) : dotted;
    const isPromotable =
      part === "Record" && !Object.hasOwn(row, dotted) && path.slice(0, -1).every((step) => typeof step === "string");
    return (
      <>
        <FilterButtons field={field} value={value} onDone={onClose} />
        <IconButton
          small
          icon={Columns3}
          label={`Show or hide ${field} in the table`}
          onClick={() => toggleColumn(field)}
        />
        {promote && isPromotable && (
          <IconButton
            small
            icon={Zap}
            label={`Promote ${field}`}
            onClick={() => promote({ path: dotted, sources: [source] })}
          />
        )}
      </>
    );
  };

  return (
    <Dialog title={formatTime(asText(row._timestamp), true)} size="drawer" onClose={onClose}>
      <div className="row spread">
        <Badge tone="info">{source}</Badge>
        <CopyButton text={toJson(row, 2)} label="Copy as JSON" />
      </div>
      {Object.entries(parts).map(
        ([part, value]) =>
          !isBlank(value) && (
            <section key={part} className="stack tight" aria-label={part}>
              <h3 className="eyebrow">{part}</h3>
              <JsonTree value={value} actions={actionsIn(part)} />
            </section>
          ),
      )}
    </Dialog>
  );
}
