import type { Plan } from "../../api/schema.gen";

export const planOptions = (plans: Plan[] = []) => [
  { value: "", label: "No plan" },
  ...plans.map(({ slug, name }) => ({ value: slug, label: name })),
];
