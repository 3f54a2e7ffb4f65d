import { useEffect, useState } from "react";

export function useMedia(query: string): boolean {
  const [media] = useState(() => matchMedia(query));
  const [matches, setMatches] = useState(media.matches);
  useEffect(() => {
    const listening = new AbortController();
    media.addEventListener("change", (event) => setMatches(event.matches), { signal: listening.signal });
    return () => listening.abort();
  }, [media]);
  return matches;
}
