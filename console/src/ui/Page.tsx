import clsx from "clsx";
import { useEffect, type ReactNode } from "react";
import { Link } from "react-router";

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · DFE`;
  }, [title]);
}

interface PageProps {
  title: string;
  description?: ReactNode;
  /** The list that this page is one of. */
  parent?: { title: string; to: string };
  badges?: ReactNode;
  actions?: ReactNode;
  /** Takes the window's whole width and height, for panes that scroll by themselves. */
  fill?: boolean;
  children?: ReactNode;
}

export function Page({ title, description, parent, badges, actions, fill, children }: PageProps) {
  useTitle(title);
  return (
    <div className={clsx("page", { fill })}>
      <header className="row spread wrap">
        <div>
          <div className="row wrap">
            {parent && (
              <Link className="crumb" to={parent.to}>
                {parent.title}
              </Link>
            )}
            <h1>{title}</h1>
            {badges}
          </div>
          {description && <p className="muted">{description}</p>}
        </div>
        <div className="row wrap">{actions}</div>
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  actions?: ReactNode;
  className?: string;
  children?: ReactNode;
}

export function Card({ title, actions, className, children }: CardProps) {
  return (
    <section className={clsx("card stack", className)} aria-label={title}>
      {(title || actions) && (
        <header className="row spread wrap">
          {title && <h2>{title}</h2>}
          <div className="row wrap">{actions}</div>
        </header>
      )}
      {children}
    </section>
  );
}

/** Figures in a row, each under its name. */
export function Stats({ items }: { items: Record<string, ReactNode> }) {
  return (
    <dl className="stats">
      {Object.entries(items).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
