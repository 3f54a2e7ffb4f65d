import { useChange } from "@/api/queries";
import { FormDialog } from "./Dialog";

interface Props {
  name: string;
  /** What else goes, or stays. */
  consequence?: string;
  remove: () => Promise<unknown>;
  onClose: () => void;
  onDeleted?: () => void;
}

export function DeleteDialog({ name, consequence, remove, onClose, onDeleted = onClose }: Props) {
  const removing = useChange(remove, { done: "Deleted", onSuccess: onDeleted });
  return (
    <FormDialog title={`Delete ${name}?`} submit="Delete" danger change={removing} onClose={onClose}>
      <p>{consequence} This cannot be undone.</p>
    </FormDialog>
  );
}
