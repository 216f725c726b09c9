import { Building2, type LucideIcon } from "lucide-react";
import { type ComponentType, lazy } from "react";
import { Link, Redirect, Route, Switch } from "wouter";
import { type Access, useAccess } from "./access";
import { Page } from "./ui/Page";
import { Empty } from "./ui/states";

interface Screen {
  /** Its parameters come from wouter's useParams. */
  path: string;
  page: ComponentType;
  /** Who may open it, if not every admin. */
  needs?: Exclude<keyof Access, "session">;
  /** Its place in the side navigation. */
  link?: { label: string; icon: LucideIcon; group: (typeof groups)[number] };
}

export const groups = ["Monitor", "Manage", "System"] as const;

export const screens: Screen[] = [
  // Monitor

  // Manage
  {
    path: "/admin/tenants",
    page: lazy(() => import("./tenants/TenantsPage")),
    link: { label: "Tenants", icon: Building2, group: "Manage" },
  },

  // System
];

export function Screens() {
  const access = useAccess();
  return (
    <Switch>
      {screens.map(({ path, page: Screen, needs }) => (
        <Route key={path} path={path}>
          {!needs || access[needs] ? <Screen /> : <DeadEnd title="Not for your role" why="Ask an operator about it." />}
        </Route>
      ))}
      <Route path="/admin">
        <Redirect to="/admin/tenants" replace />
      </Route>
      <Route>
        <DeadEnd title="There is no such page" why="The address may be mistyped." />
      </Route>
    </Switch>
  );
}

function DeadEnd({ title, why }: { title: string; why: string }) {
  return (
    <Page title={title}>
      <Empty title="Nothing to show here" action={<Link href="/admin">Go to the overview</Link>}>
        {why}
      </Empty>
    </Page>
  );
}
