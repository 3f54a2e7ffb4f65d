import type { ReactNode } from "react";
import styles from "./lists.module.css";

/** A cell of several words, which a narrow table scrolls to rather than squeezes. */
export function Wrapped({ children }: { children: ReactNode }) {
  return <div className={styles.wrapped}>{children}</div>;
}

/** One line of a cell, which gives way to the other columns. */
export function Clipped({ children }: { children: string }) {
  return (
    <span className={styles.clipped}>
      <code>{children.slice(0, 300)}</code>
    </span>
  );
}
