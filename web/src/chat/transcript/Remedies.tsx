import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { conversationsQuery } from "../../api/conversations";
import type { Problem } from "../../api/problem";
import { quotaQuery } from "../../api/quota";
import type { Message } from "../../api/schema.gen";
import { RetryButton } from "../../problems/RetryButton";
import { useSecondsUntil } from "../../problems/useSecondsUntil";
import { Button } from "../../ui/Button";
import { useChat } from "../context";
import { overlay } from "../layout";
import { pathOf } from "../state/workspace";
import { blamesMessage, blamesModel, isBudgetSpent } from "./blame";
import { useRedo } from "./useRedo";

interface RemediesProps {
  problem: Problem;
  answer: Message;
  question: Message | undefined;
}

/** The actions that can help with a failed answer, and no others. */
export function Remedies({ problem, answer, question }: RemediesProps) {
  const { thread, model, models } = useChat();
  const redo = useRedo(answer.id);
  const regenerate = () => redo("regenerate");

  if (isBudgetSpent(problem)) return <BudgetRemedy problem={problem} onRetry={regenerate} />;
  if (answer.status === "interrupted" && !blamesMessage(problem)) {
    return (
      <>
        {answer.can_continue && <Button onClick={() => redo("continue")}>Continue</Button>}
        <Button onClick={regenerate}>Regenerate</Button>
      </>
    );
  }

  const edit = question && blamesMessage(problem) && (
    <Button onClick={() => thread.startEditing(question)}>Edit message</Button>
  );
  if (blamesModel(problem) && model && model.id !== answer.model) {
    return (
      <>
        <Button onClick={regenerate}>Ask {model.id} instead</Button>
        {edit}
      </>
    );
  }
  return (
    <>
      <RetryButton error={problem} onRetry={regenerate} />
      {edit}
      {blamesModel(problem) && models.length > 1 && <Button onClick={() => overlay.set("models")}>Change model</Button>}
      {problem.reason === "concurrent_streams" && <RunningChatLink />}
    </>
  );
}

/** Offers a retry only once the budget has been reset or raised. */
function BudgetRemedy({ problem: { reason, retryAt }, onRetry }: { problem: Problem; onRetry(): void }) {
  const hasReset = useSecondsUntil(retryAt) === 0 && retryAt !== undefined;
  const quota = useQuery(quotaQuery);
  const allowed = Math.min(
    ...(quota.data?.meters ?? []).filter(({ limit }) => limit === reason).map((meter) => meter.allowed),
  );
  const [allowedAtFirst, setAllowedAtFirst] = useState<number>();
  if (allowedAtFirst === undefined && quota.isFetchedAfterMount) setAllowedAtFirst(allowed);

  if (hasReset || allowed > (allowedAtFirst ?? allowed)) return <Button onClick={onRetry}>Retry</Button>;
  return <Button onClick={() => overlay.set("limits")}>See your limits</Button>;
}

/** Leads to an answer of one's own that holds a stream, and could be stopped. */
function RunningChatLink() {
  const { thread } = useChat();
  const conversations = useInfiniteQuery(conversationsQuery("")).data?.pages.flatMap(({ data }) => data);
  const running = conversations?.find(({ id, running_answer_id }) => running_answer_id && id !== thread.id);
  if (!running) return null;
  return (
    <Link className="button small" href={pathOf(running.id)}>
      Go to your running chat
    </Link>
  );
}
