import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { formatCount } from "@/lib/format";
import { Progress } from "@/ui";
import styles from "./charts.module.css";

interface Props {
  series: Schemas["Series"][];
  actions?: (value: string) => ReactNode;
}

export function Ranking({ series, actions }: Props) {
  const most = Math.max(...series.map(({ total }) => total ?? 0)) || 1;
  return (
    <ol className={styles.ranking} tabIndex={0} aria-label="Top values">
      {series.map(({ group, total }) => (
        <li key={group} className="row">
          <div className="grow">
            <div className="row">
              <span className="mono truncate grow" title={group ?? ""}>
                {group || <span className="muted">(empty)</span>}
              </span>
              <span className="muted">{total === null ? "–" : formatCount(total)}</span>
            </div>
            <Progress value={(total ?? 0) / most} label={`Share of ${group}`} />
          </div>
          {actions?.(group ?? "")}
        </li>
      ))}
    </ol>
  );
}
