import { useState } from "react";
import type { Stored, Versioned } from "@/api/stored";
import { toYaml } from "@/lib/yaml";
import { useEdit } from "./useEdit";

interface Options<Value> extends Stored<Value> {
  /** What the server held when it was last read. */
  stored: Versioned<Value>;
  done?: string;
  onSuccess?: () => void;
}

const asTagged = ({ data, etag }: Versioned<unknown>) => ({ text: toYaml(data), etag });

/** `useEdit` for a form. A conflict is shown as a difference in YAML. */
export function useValueEdit<Value>({ stored, read, write, ...rest }: Options<Value>) {
  const [typed, setTyped] = useState<{ value: Value; text: string }>();
  const valueOf = (text: string) => (typed?.text === text ? typed.value : stored.data);
  const { text, setText, ...edit } = useEdit({
    stored: asTagged(stored),
    read: () => read().then(asTagged),
    write: ({ text, etag }) => write(valueOf(text), etag),
    ...rest,
  });
  const setValue = (value: Value) => {
    const text = toYaml(value);
    setTyped({ value, text });
    setText(text);
  };
  return { ...edit, value: valueOf(text), setValue };
}
