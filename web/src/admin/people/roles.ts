import type { Role } from "../../api/schema.gen";

export const roles: Record<Role, { label: string; can: string }> = {
  member: { label: "Member", can: "Chats, and sees their own usage." },
  tenant_admin: { label: "Tenant admin", can: "Also manages this tenant’s keys, people and own limits." },
  read_only_operator: { label: "Read-only operator", can: "Sees every tenant, and changes nothing." },
  operator: { label: "Operator", can: "Sees and changes everything, in every tenant." },
};

export const isOperatorRole = (role: Role) => role === "operator" || role === "read_only_operator";

export const roleOptions = (withOperators: boolean) =>
  (Object.keys(roles) as Role[])
    .filter((role) => withOperators || !isOperatorRole(role))
    .map((role) => ({ value: role, label: roles[role].label }));
