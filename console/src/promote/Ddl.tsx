import { CodeBlock } from "@/ui";

/** A clause a line. What fills a column is long, so that scrolls rather than wraps. */
export function Ddl({ statements = [] }: { statements?: string[] }) {
  if (!statements.length) return <p className="muted">The table needs no DDL.</p>;
  return (
    <div className="unwrapped">
      <CodeBlock label="DDL">{statements.join(";\n")}</CodeBlock>
    </div>
  );
}
