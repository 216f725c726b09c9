import { createContext, use } from "react";
import type { Session } from "../api/session";

export const SessionContext = createContext<Session | undefined>(undefined);

/** What the console offers to whoever is signed in. The server checks it all again. */
export interface Access {
  session: Session;
  /** An operator, read-only or not. Anyone else sees `session.tenant` alone. */
  seesAll: boolean;
  /** May change what only operators can: tenants, plans, overrides and routes. */
  operates: boolean;
  /** May change a tenant's keys, people and own limits, and cancel its streams. */
  manages: boolean;
}

export function useAccess(): Access {
  const session = use(SessionContext);
  if (!session) throw new Error("The console is drawn only for someone who is signed in.");
  const { role } = session;
  return {
    session,
    seesAll: role === "operator" || role === "read_only_operator",
    operates: role === "operator",
    manages: role === "operator" || role === "tenant_admin",
  };
}
