import { useQuery } from "@tanstack/react-query";
import { createContext, use, useEffect, useMemo } from "react";
import { conversationQuery } from "../api/conversations";
import { defaultModel, modelsQuery } from "../api/models";
import type { Conversation, Model } from "../api/schema.gen";
import { usePart, useStore } from "../ui/store";
import type { Thread } from "./state/thread";
import type { Workspace } from "./state/workspace";

interface Chat {
  workspace: Workspace;
  thread: Thread;
  models: readonly Model[];
  /** The one that the next answer is asked of. */
  model: Model | undefined;
  chooseModel(id: string): void;
}

export const ChatContext = createContext<Chat | undefined>(undefined);

export function useChat(): Chat {
  const chat = use(ChatContext);
  if (!chat) throw new Error("useChat needs a ChatContext above it.");
  return chat;
}

export function useConversation(thread: Thread): Conversation | undefined {
  return useQuery({ ...conversationQuery(thread.id), enabled: useStore(thread.stored) }).data;
}

/** The value of a ChatContext. Every message reads it, so it changes only with the model. */
export function useChatValue(workspace: Workspace, thread: Thread): Chat {
  const models = useQuery(modelsQuery).data;
  const chosen = usePart(thread.draft, ({ model }) => model);
  const preferred = usePart(workspace.preferences, ({ model }) => model);
  const stored = useConversation(thread)?.model;
  const lastAsked = usePart(thread.branch, ({ messages }) => messages.at(-1)?.model);
  const wanted = [chosen, stored ?? lastAsked, preferred].map((id) => models?.find((model) => model.id === id));
  const model = wanted.find(Boolean) ?? defaultModel(models ?? []);

  useEffect(() => {
    if (chosen && chosen === stored) thread.draft.patch({ model: undefined });
  }, [thread, chosen, stored]);

  return useMemo(() => {
    const chooseModel = (id: string) => {
      thread.draft.patch({ model: id });
      workspace.preferences.set({ model: id });
    };
    return { workspace, thread, models: models ?? [], model, chooseModel };
  }, [workspace, thread, models, model]);
}
