import { useEffect, useRef, useState } from "react";
import { Notice, type Tone } from "./States";

interface Toast {
  message: string;
  tone: Tone;
}

let show: (toast: Toast) => void = () => {};

export function toast(message: string, tone: Tone = "success") {
  show({ message, tone });
}

/** A popover, so that it shows above an open dialog. */
export function Toasts() {
  const [latest, setLatest] = useState<Toast>();
  const popover = useRef<HTMLDivElement>(null);
  useEffect(() => {
    show = setLatest;
    if (!latest) return;
    popover.current?.hidePopover();
    popover.current?.showPopover();
    const timer = setTimeout(() => setLatest(undefined), latest.tone === "danger" ? 10_000 : 4000);
    return () => clearTimeout(timer);
  }, [latest]);
  return (
    latest && (
      <div ref={popover} className="toast" popover="manual">
        <Notice tone={latest.tone}>{latest.message}</Notice>
      </div>
    )
  );
}
