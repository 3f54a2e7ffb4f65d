import { useState } from "react";
import { isConflict } from "@/api/client";
import { refresh, useChange } from "@/api/queries";
import { ConflictDialog } from "./Diff";

export interface Tagged {
  text: string;
  etag: string;
}

interface Options<Result> {
  /** What the server held when it was last read. */
  stored: Tagged;
  /** Reads it afresh, after a conflict. */
  read: () => Promise<Tagged>;
  write: (edit: Tagged) => Promise<Result>;
  done?: string;
  onSuccess?: (result: Result) => void;
}

/** Editing a definition as text. Render `conflict`: it shows the difference if someone else saved first. */
export function useEdit<Result>({ stored, read, write, done = "Saved", onSuccess }: Options<Result>) {
  // A draft keeps the ETag that it began from, whatever is read meanwhile.
  const [draft, setDraft] = useState<Tagged>();
  const [theirs, setTheirs] = useState<Tagged>();
  const shown = draft ?? stored;
  const saving = useChange(
    async (edit: Tagged) => {
      setTheirs(undefined);
      const result = await write(edit).catch(async (error: unknown) => {
        if (isConflict(error)) setTheirs(await read());
        throw error;
      });
      await refresh();
      setDraft((latest) => (latest?.text === edit.text ? undefined : latest));
      return result;
    },
    { done, onSuccess },
  );
  const discard = () => {
    setDraft(undefined);
    setTheirs(undefined);
    saving.reset();
    void refresh();
  };
  return {
    text: shown.text,
    setText: (text: string) => setDraft({ text, etag: shown.etag }),
    isDirty: shown.text !== stored.text,
    save: () => saving.mutate(shown),
    isSaving: saving.isPending,
    /** Why the text as it stands was refused. */
    error: saving.variables?.text === shown.text && !isConflict(saving.error) ? saving.error : null,
    discard,
    conflict: theirs && (
      <ConflictDialog
        theirs={theirs.text}
        mine={shown.text}
        onOverwrite={() => saving.mutate({ text: shown.text, etag: theirs.etag })}
        onTakeTheirs={discard}
        onClose={() => setTheirs(undefined)}
      />
    ),
  };
}
