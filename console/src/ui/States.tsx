import { CircleAlert, CircleCheck, Inbox, Info, LoaderCircle, TriangleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { formatAgo, formatTime } from "@/lib/format";
import { isObject } from "@/lib/json";
import { Button } from "./Button";
import { Prose } from "./Code";

export type Tone = "neutral" | "info" | "success" | "warning" | "danger";

const ICONS = { neutral: Info, info: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

export function Badge({ tone = "neutral", title, children }: { tone?: Tone; title?: string; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone} title={title}>
      {children}
    </span>
  );
}

export function Ago({ time }: { time: string | number | null | undefined }) {
  return time ? <time title={formatTime(time)}>{formatAgo(time)}</time> : <span className="muted">never</span>;
}

export function Notice({ tone = "info", action, children }: { tone?: Tone; action?: ReactNode; children: ReactNode }) {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === "danger" ? "alert" : "status"}>
      <Icon />
      <div className="grow">{typeof children === "string" ? <Prose>{children}</Prose> : children}</div>
      {action}
    </div>
  );
}

export function Warnings({ warnings = [] }: { warnings?: string[] }) {
  return warnings.map((warning, at) => (
    <Notice key={at} tone="warning">
      {warning}
    </Notice>
  ));
}

/** Nothing, unless there is an error. */
export function ErrorNotice({ error, retry }: { error: unknown; retry?: () => unknown }) {
  if (!error) return null;
  const again = retry && (
    <Button small onClick={() => void retry()}>
      Try again
    </Button>
  );
  return (
    <Notice tone="danger" action={again}>
      {isObject(error) && typeof error.message === "string" ? error.message : "something went wrong"}
    </Notice>
  );
}

export function Loading({ label = "Loading" }: { label?: string }) {
  return (
    <div className="state loading" role="status">
      <LoaderCircle className="spin" /> {label}…
    </div>
  );
}

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ title, icon: Icon = Inbox, action, children }: EmptyProps) {
  return (
    <div className="state empty">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

interface AsyncProps<Data> {
  query: { data: Data | undefined; error: unknown; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** A request's loading and error states. What was read before stays under a later error, with any typing in it. */
export function Async<Data>({ query: { data, error, refetch }, children }: AsyncProps<Data>) {
  return (
    <>
      <ErrorNotice error={error} retry={refetch} />
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}
