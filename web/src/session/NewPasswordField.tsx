import type { ComponentProps } from "react";
import { Field } from "../ui/Field";

export function NewPasswordField(props: ComponentProps<typeof Field>) {
  return <Field type="password" autoComplete="new-password" hint="At least 10 characters." {...props} />;
}
