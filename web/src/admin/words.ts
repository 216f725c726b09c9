import type { Outcome, RequestRecord } from "../api/schema.gen";
import { isLimit, labelOf } from "./limits/catalogue";
import type { Tone } from "./ui/Badge";

export const outcomes: Record<Outcome, { label: string; tone: Tone }> = {
  success: { label: "Succeeded", tone: "good" },
  cancelled: { label: "Cancelled", tone: "neutral" },
  refused: { label: "Refused", tone: "warning" },
  rate_limited: { label: "Rate limited", tone: "warning" },
  rejected: { label: "Rejected", tone: "warning" },
  stalled: { label: "Stalled", tone: "danger" },
  provider_error: { label: "Provider error", tone: "danger" },
  network_error: { label: "Network error", tone: "danger" },
  quota_exhausted: { label: "Provider out of credit", tone: "danger" },
  interrupted: { label: "Interrupted", tone: "danger" },
};

/** "cancelled_by_admin" reads as "Cancelled by admin". */
export const inWords = (name: string) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

export const describeOutcome = (outcome: string | null) =>
  outcome === null
    ? { label: "Running", tone: "info" as const }
    : (outcomes[outcome as Outcome] ?? { label: inWords(outcome), tone: "neutral" });

export const describeReason = (reason: string) => (isLimit(reason) ? `${labelOf(reason)} limit` : inWords(reason));

const families: Record<string, string> = { chat_completions: "Chat Completions" };

export const describeFamily = (family: string) => families[family] ?? inWords(family);

/** Embeddings have no first token and no completion. */
export const generates = (record: RequestRecord) => record.endpoint_family !== "embeddings";

const failures: Record<string, string> = {
  rate_limited: "The provider’s rate limit refused it",
  overloaded: "The provider was overloaded",
  server_error: "The provider had an error",
  network_error: "The connection to the provider failed",
  silent: "The provider went silent",
  quota_exhausted: "The account at the provider is out of credit or quota",
  auth: "The provider refused our key",
};

export const describeFailure = (failureClass: string) => failures[failureClass] ?? inWords(failureClass);
