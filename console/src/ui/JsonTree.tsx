import { ChevronDown, ChevronRight } from "lucide-react";
import { useState, type ReactNode } from "react";
import { counted } from "@/lib/format";
import { toJson } from "@/lib/json";

export type JsonPath = (string | number)[];

interface Props {
  value: unknown;
  /** Controls at the end of a value's line, shown on hover or focus. */
  actions?: (path: JsonPath, value: unknown) => ReactNode;
  /** How many levels start unfolded. */
  depth?: number;
}

const SHOWN_AT_FIRST = 200;

function childrenOf(value: unknown): [string | number, unknown][] {
  if (Array.isArray(value)) return [...value.entries()];
  return typeof value === "object" && value ? Object.entries(value) : [];
}

export function JsonTree({ value, actions, depth = 4 }: Props) {
  const Root = childrenOf(value).length ? Branches : Leaf;
  return (
    <div className="json-tree">
      <Root value={value} path={[]} actions={actions} depth={depth} />
    </div>
  );
}

type NodeProps = Props & { path: JsonPath; depth: number };

function Leaf({ value }: Props) {
  return <span className={`json-${typeof value}`}>{toJson(value)}</span>;
}

function Branches({ value, path, ...rest }: NodeProps) {
  const [shown, setShown] = useState(SHOWN_AT_FIRST);
  const children = childrenOf(value);
  return (
    <ul>
      {children.slice(0, shown).map(([key, child]) => (
        <Branch key={key} value={child} path={[...path, key]} {...rest} />
      ))}
      {children.length > shown && (
        <li>
          <button type="button" className="link" onClick={() => setShown(shown * 5)}>
            Show more
          </button>
        </li>
      )}
    </ul>
  );
}

function Branch(props: NodeProps) {
  const { value, path, actions, depth } = props;
  const [isOpen, setOpen] = useState(path.length < depth);
  const size = childrenOf(value).length;
  const key = <span className="json-key">{path.at(-1)}</span>;
  if (!size) {
    return (
      <li className="json-line">
        {key}
        <Leaf value={value} />
        {actions && <span className="json-actions">{actions(path, value)}</span>}
      </li>
    );
  }
  return (
    <li>
      <button type="button" className="json-line" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? <ChevronDown /> : <ChevronRight />}
        {key}
        {!isOpen && <span className="muted">{counted(size, Array.isArray(value) ? "item" : "key")}</span>}
      </button>
      {isOpen && <Branches {...props} />}
    </li>
  );
}
