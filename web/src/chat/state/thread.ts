import { v4 as newId } from "uuid";
import type { Turn } from "../../api/answers";
import { createConversation } from "../../api/conversations";
import type { Problem } from "../../api/problem";
import type { Message } from "../../api/schema.gen";
import { Saved } from "../../ui/personalStorage";
import { Store } from "../../ui/store";
import { Answering, type Outbox } from "./answering";
import { Branch } from "./branch";
import { Draft } from "./draft";

/** A conversation as this tab has it. It lives outside React, so that leaving it loses nothing. */
export class Thread {
  readonly id: string;
  /** A new chat is stored with its first message. */
  readonly stored: Store<boolean>;
  /** A turn is unsent, or its answer is running. */
  readonly busy = new Store(false);
  readonly draft: Draft;
  readonly outbox: Outbox;
  readonly branch: Branch;
  readonly answering: Answering;

  /** Without an id, it is a new chat. */
  constructor(id?: string) {
    this.stored = new Store(id !== undefined);
    this.draft = new Draft(`draft.${id ?? "new"}`);
    this.outbox = new Saved(`outbox.${id ?? "new"}`, {});
    this.id = id ?? this.outbox.get().turn?.conversationId ?? newId();
    this.branch = new Branch(this.id, id === undefined);
    this.answering = new Answering(this);

    const noteBusy = () => this.busy.set(Boolean(this.outbox.get().turn ?? this.branch.running));
    this.outbox.subscribe(noteBusy);
    this.branch.subscribe(noteBusy);
    noteBusy();
  }

  /** Catches up with the server. A running answer is followed only while the conversation is in sight. */
  lookAt(inSight: boolean): void {
    this.answering.watch(inSight);
    if (inSight) this.refresh();
  }

  refresh(): void {
    if (this.stored.get()) void this.branch.refresh();
  }

  sendDraft(model: string): void {
    const { text: content, attachments } = this.draft.get();
    const parentId = this.branch.get().messages.at(-1)?.id;
    if (this.#send({ ...this.#newTurn(model), kind: "send", content, attachments, parentId })) {
      this.draft.patch({ text: "", attachments: [] });
    }
  }

  startEditing({ id, content }: Message): void {
    this.draft.edit(id, this.draft.get().edits[id] ?? content);
  }

  sendEdit({ id: messageId, attachments }: Message, content: string, model: string): void {
    if (this.#send({ ...this.#newTurn(model), kind: "edit", messageId, content, attachments })) {
      this.draft.edit(messageId, undefined);
    }
  }

  redo(kind: "regenerate" | "continue", messageId: string, model: string): void {
    this.#send({ ...this.#newTurn(model), kind, messageId });
  }

  async ensureStored({ model }: Turn, signal: AbortSignal): Promise<void> {
    if (this.stored.get()) return;
    await createConversation({ id: this.id, model, system_prompt: this.draft.get().systemPrompt }, signal);
    this.draft.rename(`draft.${this.id}`);
    this.outbox.rename(`outbox.${this.id}`);
    this.draft.patch({ systemPrompt: undefined });
    this.stored.set(true);
  }

  takeBack(turn: Turn, refusal?: Problem): void {
    if (turn.kind === "send") this.draft.restore(turn.content, turn.attachments);
    if (turn.kind === "edit") this.draft.edit(turn.messageId, turn.content);
    this.draft.refusal.set(refusal && { problem: refusal });
    // A withdrawn turn may have arrived after all, and a refused one may have met another tab's.
    this.refresh();
  }

  #newTurn(model: string) {
    return { key: newId(), conversationId: this.id, model };
  }

  #send(turn: Turn): boolean {
    if (this.busy.get() || !this.branch.get().loaded) return false;
    this.draft.refusal.set(undefined);
    this.answering.send(turn);
    return true;
  }
}
