import "./ui/console.css";
import { useQuery } from "@tanstack/react-query";
import { sessionQuery } from "../api/session";
import { SessionPending } from "../session/SessionPending";
import { SetupNeeded } from "../session/SetupNeeded";
import { SignIn } from "../session/SignIn";
import { Panel } from "../ui/Panel";
import { SignedIn } from "./access";
import { Screens } from "./screens";
import { Shell } from "./shell/Shell";

/** The sign-in form stands in at the address that was asked for, so that the screen follows it. */
export function Console() {
  const visitor = useQuery(sessionQuery);
  if (!visitor.data) return <SessionPending query={visitor} />;
  const { session, needs_setup } = visitor.data;
  if (needs_setup) return <SetupNeeded />;
  if (!session) return <SignIn />;
  if (session.role === "member") {
    return (
      <Panel title="The console is for admins">
        <p>
          You are signed in as {session.email}, a member of {session.tenant.name}. Ask one of its admins if you need to
          manage keys, people or limits.
        </p>
        <a className="button primary" href="/">
          Open the chat
        </a>
      </Panel>
    );
  }
  return (
    <SignedIn key={session.id} value={session}>
      <Shell>
        <Screens />
      </Shell>
    </SignedIn>
  );
}
