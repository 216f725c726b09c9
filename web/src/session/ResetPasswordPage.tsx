import "./session.css";
import { useMutation } from "@tanstack/react-query";
import { resetPassword } from "../api/session";
import { ProblemNotice } from "../problems/ProblemNotice";
import { EmailField } from "../ui/EmailField";
import { Form } from "../ui/Form";
import { Panel } from "../ui/Panel";
import { blame } from "./blame";
import { LinkGate } from "./LinkGate";
import { NewPasswordField } from "./NewPasswordField";

export function ResetPasswordPage() {
  return (
    <LinkGate kind="password-reset">
      {(offer, token) => <ResetForm key={token} email={offer.email} token={token} />}
    </LinkGate>
  );
}

function ResetForm({ email, token }: { email: string; token: string }) {
  const reset = useMutation({ mutationFn: resetPassword });
  const { field, unplaced } = blame({ password: "New password" }, reset.error);
  return (
    <Panel title="Choose a new password">
      <p>This signs you in here, and out everywhere else.</p>
      <Form
        action="Set password"
        pending={reset.isPending || reset.isSuccess}
        onSubmit={(value) => reset.mutate({ token, password: value("password") })}
      >
        <EmailField value={email} readOnly />
        <NewPasswordField {...field("password")} autoFocus />
        {unplaced && <ProblemNotice error={unplaced} />}
      </Form>
    </Panel>
  );
}
