import { useChat } from "../context";
import { restFocus } from "../layout";

/** Asks the model that is now chosen to answer again, or to go on. */
export function useRedo(answerId: string) {
  const { thread, model } = useChat();
  return (kind: "regenerate" | "continue") => {
    if (model) thread.redo(kind, answerId, model.id);
    restFocus();
  };
}
