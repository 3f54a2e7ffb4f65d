import { Button, CodeBlock, Dialog, Notice, Prose } from "@/ui";

interface Props {
  title: string;
  secret: string;
  /** How it is sent. */
  usage: string;
  onClose: () => void;
}

export function SecretDialog({ title, secret, usage, onClose }: Props) {
  const done = (
    <Button variant="primary" onClick={onClose}>
      Done
    </Button>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={done}>
      <Notice tone="warning">Copy it now. It is never shown again.</Notice>
      <CodeBlock label="Secret">{secret}</CodeBlock>
      <p className="muted">
        <Prose>{usage}</Prose>
      </p>
    </Dialog>
  );
}
