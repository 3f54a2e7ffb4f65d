import clsx from "clsx";
import { X } from "lucide-react";
import { useEffect, useId, useRef, type ReactNode } from "react";
import { createPortal } from "react-dom";
import { Button, IconButton } from "./Button";
import { Form } from "./Field";
import { ErrorNotice } from "./States";

interface DialogProps {
  title: string;
  /** Without it, the dialog cannot be dismissed. */
  onClose?: () => void;
  /** `drawer` slides in at the right, at full height. */
  size?: "wide" | "drawer";
  footer?: ReactNode;
  children?: ReactNode;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, size, footer, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>(".dialog-body input:enabled")?.focus();
    return () => opener?.focus();
  }, []);
  return createPortal(
    <dialog
      ref={dialog}
      className={clsx("dialog", size)}
      aria-labelledby={titleId}
      onCancel={(event) => !onClose && event.preventDefault()}
      // A second Escape closes it whatever the page says.
      onClose={(event) => event.target === dialog.current && (onClose ? onClose() : dialog.current.showModal())}
    >
      <header className="row spread">
        <h2 id={titleId}>{title}</h2>
        {onClose && <IconButton icon={X} label="Close" onClick={onClose} />}
      </header>
      <div className="dialog-body stack">{children}</div>
      {footer && <footer className="row">{footer}</footer>}
    </dialog>,
    document.body,
  );
}

interface FormDialogProps extends Omit<DialogProps, "footer"> {
  onClose: () => void;
  /** The submit button's words. */
  submit: string;
  /** What `useChange` gave. */
  change: { mutate: () => void; isPending: boolean; error: unknown };
  danger?: boolean;
  disabled?: boolean;
}

/** A dialog that asks for, or just confirms, one change. */
export function FormDialog({ submit, change, danger, disabled, children, ...dialog }: FormDialogProps) {
  const formId = useId();
  const footer = (
    <>
      <Button onClick={dialog.onClose}>Cancel</Button>
      <Button
        type="submit"
        form={formId}
        variant={danger ? "danger" : "primary"}
        busy={change.isPending}
        disabled={disabled}
      >
        {submit}
      </Button>
    </>
  );
  return (
    <Dialog {...dialog} footer={footer}>
      <Form id={formId} onSubmit={change.mutate}>
        {children}
        <ErrorNotice error={change.error} />
      </Form>
    </Dialog>
  );
}
