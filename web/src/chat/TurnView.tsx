import { memo, type ReactNode } from "react";
import { Markdown } from "../markdown/Markdown";
import { ProblemNotice } from "../problems/ProblemNotice";
import { Icon } from "../ui/Icon";
import { endingNote, routingNotes, usageNote } from "./notes";
import { hasText, type Turn } from "./turn";

/** Memoised, so that a streaming answer renders no earlier turn again. */
export const TurnView = memo(function TurnView({ turn, remedies }: { turn: Turn; remedies: ReactNode }) {
  const running = turn.status === "running";
  const ending = endingNote(turn);
  return (
    <>
      <article className="question" aria-label="You" dir="auto">
        {turn.question}
      </article>
      <article className="answer" aria-label="Answer" aria-busy={running}>
        <p className="answer-model">{turn.servedModel ?? turn.model}</p>
        {routingNotes(turn).map((note) => (
          <Note key={note} text={note} />
        ))}
        {turn.reasoning && (
          <details className="reasoning">
            <summary>
              {running && !hasText(turn) ? "Thinking…" : "Reasoning"}
              <Icon name="chevron" />
            </summary>
            <p dir="auto">{turn.reasoning}</p>
          </details>
        )}
        {hasText(turn) && (
          <div className="answer-text">
            <Markdown text={turn.text} streaming={running} />
          </div>
        )}
        {!hasText(turn) && turn.earlierText && (
          <>
            <Note text="From the attempt before:" />
            <p className="answer-earlier" dir="auto">
              {turn.earlierText}
            </p>
          </>
        )}
        {running && !hasText(turn) && !turn.reasoning && <p className="answer-waiting">Waiting for the model…</p>}
        {ending && <Note text={ending} />}
        {turn.usage && <p className="answer-usage">{usageNote(turn.usage)}</p>}
        {turn.problem && <ProblemNotice error={turn.problem}>{remedies}</ProblemNotice>}
      </article>
    </>
  );
});

function Note({ text }: { text: string }) {
  return (
    <p className="answer-note">
      <Icon name="info" />
      {text}
    </p>
  );
}
