import { useMutation } from "@tanstack/react-query";
import { updateConversation } from "../../api/conversations";
import { ProblemNotice } from "../../problems/ProblemNotice";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { useChat, useConversation } from "../context";
import { closeOverlay } from "../layout";

/** Edits the conversation's system prompt. */
export function InstructionsDialog() {
  const { thread } = useChat();
  const conversation = useConversation(thread);
  const saving = useMutation({
    async mutationFn(text: string) {
      if (thread.stored.get()) await updateConversation(thread.id, { system_prompt: text });
      else thread.draft.patch({ systemPrompt: text || undefined });
    },
    onSuccess: closeOverlay,
  });
  return (
    <Dialog title="Instructions" wide onClose={closeOverlay}>
      <Form action="Save" pending={saving.isPending} onSubmit={(field) => saving.mutate(field("prompt").trim())}>
        <label className="instructions">
          <span className="hint">The model reads this system prompt before every message in this chat.</span>
          <textarea
            className="control"
            name="prompt"
            rows={8}
            dir="auto"
            placeholder="Answer briefly, in British English."
            defaultValue={conversation?.system_prompt ?? thread.draft.get().systemPrompt}
          />
        </label>
        {saving.error && <ProblemNotice error={saving.error} />}
      </Form>
    </Dialog>
  );
}
