import clsx from "clsx";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { Link, type LinkProps } from "react-router";

interface Look {
  variant?: "primary" | "ghost" | "danger";
  small?: boolean;
  icon?: LucideIcon;
}

type ButtonProps = ComponentProps<"button"> & Look & { busy?: boolean };

export function Button({ variant, small, icon: Icon, busy, disabled, className, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      className={clsx("button", variant, { small }, className)}
      disabled={disabled || busy}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, className, ...rest }: ButtonProps & { icon: LucideIcon; label: string }) {
  return <Button variant="ghost" className={clsx("square", className)} aria-label={label} title={label} {...rest} />;
}

export function LinkButton({ variant, small, icon: Icon, children, ...rest }: LinkProps & Look) {
  return (
    <Link className={clsx("button", variant, { small })} {...rest}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}
