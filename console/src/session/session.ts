import { createContext, use } from "react";
import type { Schemas } from "@/api/client";

export type Identity = Schemas["Identity"];

export const SessionContext = createContext<Identity | null>(null);

export function useMe(): Identity {
  const me = use(SessionContext);
  if (!me) throw new Error("no one is signed in");
  return me;
}

/** `const can = useCan(); can("source:write")`. A control that needs a missing permission is left out. */
export function useCan(): (permission: string) => boolean {
  const { permissions } = useMe();
  return (permission) => permissions.includes(permission);
}

/** The same for a route that is closed to a role which is kept to some orgs. */
export function useCanOverAllOrgs(): (permission: string) => boolean {
  const { permissions, scoped_permissions: scoped } = useMe();
  return (permission) => permissions.includes(permission) && !scoped.includes(permission);
}
