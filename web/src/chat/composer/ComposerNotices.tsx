import { headingOf } from "../../problems/headings";
import { Notice } from "../../problems/Notice";
import { ProblemNotice } from "../../problems/ProblemNotice";
import { Button } from "../../ui/Button";
import { usePart, useStore } from "../../ui/store";
import { useChat } from "../context";
import { overlay, restFocus } from "../layout";

/** Why a message was not sent, an image not attached, or an answer not stopped. */
export function ComposerNotices() {
  const { thread, model } = useChat();
  const { draft, answering } = thread;
  const refusal = useStore(draft.refusal);
  const stopFailure = usePart(answering, (state) => state.stopFailure);
  const hasImages = usePart(draft, ({ attachments }) => attachments.length > 0);

  function dismiss() {
    draft.refusal.set(undefined);
    restFocus();
  }

  function stopAgain() {
    answering.stop();
    restFocus();
  }

  return (
    <>
      {stopFailure && (
        <ProblemNotice error={stopFailure} heading="The answer could not be stopped">
          <Button onClick={stopAgain}>Stop again</Button>
        </ProblemNotice>
      )}
      {refusal && (
        <Notice
          icon="alert"
          tone="failure"
          alert
          heading={refusal.heading ?? (refusal.problem && `Not sent: ${lowerFirst(headingOf(refusal.problem))}`)}
          detail={refusal.detail ?? refusal.problem?.message}
          requestId={refusal.problem?.requestId}
          onDismiss={dismiss}
        />
      )}
      {hasImages && model && !model.vision && (
        <Notice
          icon="image"
          tone="calm"
          alert
          heading={`${model.id} does not take images`}
          detail="Remove them, or choose a model that does."
        >
          <Button onClick={() => overlay.set("models")}>Change model</Button>
        </Notice>
      )}
    </>
  );
}

const lowerFirst = (text: string) => text.replace(/^(?!Sluice)./, (letter) => letter.toLowerCase());
