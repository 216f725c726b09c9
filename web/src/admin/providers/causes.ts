import type { TroubleCause } from "../../api/schema.gen";
import type { Tone } from "../ui/Badge";

/** `whose` says at a glance whose doing a trouble is, and `state` is the same for a route's row. */
export const causes: Record<TroubleCause, { whose: string; state: string; tone: Tone; advice: string }> = {
  tenant_limit: {
    whose: "Our limit",
    state: "At our limit",
    tone: "info",
    advice: "Sluice is holding it back, not the provider.",
  },
  tenant_budget: {
    whose: "Our limit",
    state: "Budget spent",
    tone: "info",
    advice: "This is a budget set here, not our balance at a provider.",
  },
  route_limit: {
    whose: "Our limit",
    state: "At our limit",
    tone: "info",
    advice: "Throttle the heaviest tenant, or raise the limit in the policy file.",
  },
  route_drained: {
    whose: "Our choice",
    state: "Drained",
    tone: "neutral",
    advice: "Requests go to other routes and fallbacks, or are refused.",
  },
  provider_rate_limit: {
    whose: "Provider’s limit",
    state: "Provider’s limit",
    tone: "warning",
    advice: "Raising our limits will not help.",
  },
  provider_stall: {
    whose: "Provider’s fault",
    state: "Stalling",
    tone: "danger",
    advice: "Drain it, so that requests stop waiting on it.",
  },
  provider_errors: {
    whose: "Provider’s fault",
    state: "Failing",
    tone: "danger",
    advice: "Drain it, so that requests go elsewhere.",
  },
  provider_balance: {
    whose: "Empty balance",
    state: "Empty balance",
    tone: "danger",
    advice: "Waiting will not help: add credit at the provider.",
  },
  provider_key: {
    whose: "Key refused",
    state: "Key refused",
    tone: "danger",
    advice: "Waiting will not help: give Sluice a valid key.",
  },
};
