import { lazy } from "react";
import { Link, Route, Switch } from "wouter";
import { Home } from "./Home";
import { PageBoundary } from "./problems/PageBoundary";
import { Panel } from "./ui/Panel";

// The chat is what most visits are for, so it alone comes with the first script.
const SetupPage = lazy(async () => ({ default: (await import("./setup/SetupPage")).SetupPage }));

/** The server has to know each path too: see pagePaths in api/web.go. */
export function Routes() {
  return (
    <PageBoundary>
      <Switch>
        <Route path={/^\/(?:c\/(?<id>[^/]+)\/?)?$/} component={Home} />
        <Route path="/setup" component={SetupPage} />
        <Route>
          <Panel title="There is no such page">
            <Link className="button primary" href="/">
              Open the chat
            </Link>
          </Panel>
        </Route>
      </Switch>
    </PageBoundary>
  );
}
