import { Copy } from "lucide-react";
import { IconButton } from "./Button";
import { toast } from "./Toasts";

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }) {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied");
    } catch {
      toast("The browser allows copying only over HTTPS. Select the text instead.", "danger");
    }
  };
  return <IconButton small icon={Copy} label={label} onClick={() => void copy()} />;
}

export function CodeBlock({ children, label }: { children: string; label?: string }) {
  return (
    <div className="code-block">
      <pre tabIndex={0} role={label && "region"} aria-label={label}>
        {children}
      </pre>
      <CopyButton text={children} />
    </div>
  );
}

/** A message of the server's, in which backticks mark names. */
export function Prose({ children }: { children: string }) {
  return children.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part));
}
