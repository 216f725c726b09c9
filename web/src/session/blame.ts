import { asProblem } from "../api/problem";

/** Puts a form's error on the field that it names. Any other is the form's to show, as unplaced. */
export function blame<Name extends string>(labels: Record<Name, string>, error: Error | null) {
  const problem = error && asProblem(error);
  return {
    unplaced: problem?.param !== undefined && problem.param in labels ? null : problem,
    field: (name: Name) => ({
      name,
      label: labels[name],
      // The server's message starts with the API's name for the field.
      error: problem?.param === name ? problem.message.replace(name, labels[name]) : undefined,
    }),
  };
}
