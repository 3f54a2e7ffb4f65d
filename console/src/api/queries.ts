import { QueryClient, useMutation } from "@tanstack/react-query";
import { toJson } from "@/lib/json";
import { toast } from "@/ui/Toasts";

export const queries = new QueryClient({
  defaultOptions: {
    // A server on this machine answers even when the browser believes itself offline.
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always", queryKeyHashFn: (key) => toJson(key) },
    mutations: { networkMode: "always" },
  },
});

/** Reads again whatever is shown, except what is marked `meta: { costly: true }`. */
export const refresh = () => queries.invalidateQueries({ predicate: (query) => !query.meta?.costly });

interface ChangeOptions<Result> {
  /** Said in a toast once it has succeeded. */
  done?: string;
  onSuccess?: (result: Result) => void;
  /** For a control that has no room for its error. */
  toastErrors?: boolean;
}

/** A request that changes something. Whatever is shown is then read again. */
export function useChange<Result, Given = void>(
  change: (given: Given) => Promise<Result>,
  { done, onSuccess, toastErrors }: ChangeOptions<Result> = {},
) {
  return useMutation({
    mutationFn: change,
    onSuccess(result) {
      if (done) toast(done);
      onSuccess?.(result);
      void refresh();
    },
    onError: (error) => toastErrors && toast(error.message, "danger"),
  });
}
