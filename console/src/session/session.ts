import { createContext, use } from "react";
import type { Schemas } from "@/api/client";

export type Identity = Schemas["Identity"];

export const SessionContext = createContext<Identity | null>(null);

export function useMe(): Identity {
  const me = use(SessionContext);
  if (!me) throw new Error("no one is signed in");
  return me;
}

/** Only these have routes that are open to a role which is kept to some orgs. */
const USABLE_WITHIN_ORGS = ["query:run", "dashboard:read", "source:read", "schema:read"];

/** `const can = useCan(); can("source:write")`. A control that needs a missing permission is left out. */
export function useCan(): (permission: string) => boolean {
  const { permissions } = useMe();
  const canOverAllOrgs = useCanOverAllOrgs();
  return (permission) =>
    USABLE_WITHIN_ORGS.includes(permission) ? permissions.includes(permission) : canOverAllOrgs(permission);
}

/** The same for a route that is closed to a role which is kept to some orgs. */
export function useCanOverAllOrgs(): (permission: string) => boolean {
  const { permissions, scoped_permissions: scoped } = useMe();
  return (permission) => permissions.includes(permission) && !scoped.includes(permission);
}
