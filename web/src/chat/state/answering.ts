import { beginAnswer, followAnswer, readAnswer, stopAnswer, type Turn } from "../../api/answers";
import { noteChange, remember } from "../../api/conversations";
import { asProblem, type Problem } from "../../api/problem";
import { queryClient } from "../../api/queryClient";
import { quotaQuery } from "../../api/quota";
import type { AnswerEvent, Message } from "../../api/schema.gen";
import type { Saved } from "../../ui/personalStorage";
import { Store } from "../../ui/store";
import type { Branch } from "./branch";
import { Link } from "./link";
import { Live } from "./live";

/** How long Stop waits to learn the id of an answer that has only just been asked for. */
const ACKNOWLEDGEMENT_MS = 2000;

/** Holds a turn from Send until the server has acknowledged it. */
export type Outbox = Saved<{ turn?: Turn | undefined }>;

interface Owner {
  id: string;
  branch: Branch;
  outbox: Outbox;
  ensureStored(turn: Turn, signal: AbortSignal): Promise<void>;
  /** The turn will not be sent: it was refused for this reason, or withdrawn. */
  takeBack(turn: Turn, refusal?: Problem): void;
}

interface AnsweringState {
  /** Why the connection is down. */
  trouble?: Problem | undefined;
  stopping?: boolean;
  stopFailure?: Problem | undefined;
}

/** A conversation's one connection. It is open while a turn is unsent, or a running answer is being looked at. */
export class Answering extends Store<AnsweringState> {
  readonly live = new Live();
  readonly #owner: Owner;
  #link: Link | undefined;
  /** The key of the turn, or the id of the answer, that the link is for. */
  #subject: string | undefined;
  #watched = false;
  /** After a lasting problem nothing is tried until the conversation is looked at anew. */
  #halted = false;
  #callingStop = false;

  constructor(owner: Owner) {
    super({});
    this.#owner = owner;
    owner.branch.subscribe(() => this.#reconcile());
    owner.outbox.subscribe(() => this.#reconcile());
  }

  watch(watched: boolean): void {
    this.#watched = watched;
    if (watched) this.#halted = false;
    if (watched && this.get().trouble) this.reconnect();
    this.#reconcile();
  }

  reconnect(): void {
    this.#link?.reconnect();
  }

  send(turn: Turn): void {
    this.#halted = false;
    this.set({});
    this.#owner.outbox.set({ turn });
  }

  stop(): void {
    const { turn } = this.#owner.outbox.get();
    const answer = this.#owner.branch.running;
    if (this.get().stopping || !(turn || answer)) return;
    this.patch({ stopping: true, stopFailure: undefined });
    if (turn) setTimeout(() => this.#withdraw(turn), this.get().trouble ? 0 : ACKNOWLEDGEMENT_MS);
    else if (answer) void this.#callStop(answer.id);
  }

  #withdraw(turn: Turn, refusal?: Problem): void {
    if (this.#owner.outbox.get().turn !== turn) return;
    this.#owner.takeBack(turn, refusal);
    this.#owner.outbox.set({});
    this.set({});
  }

  async #callStop(answerId: string): Promise<void> {
    // The stream is closed first: over HTTP/1.1 it may hold the last connection that the call could use.
    this.#callingStop = true;
    this.#reconcile();
    try {
      const answer = await stopAnswer(this.#owner.id, answerId);
      if (answer.status !== "running") this.#end(answer);
    } catch (error) {
      this.patch({ stopping: false, stopFailure: asProblem(error) });
    }
    this.#callingStop = false;
    this.#reconcile();
  }

  #reconcile(): void {
    const { outbox, branch } = this.#owner;
    const { turn } = outbox.get();
    const followed = this.#watched && !this.#callingStop ? branch.running?.id : undefined;
    const subject = this.#halted ? undefined : (turn?.key ?? followed);
    if (!turn && !branch.running) this.set({});
    if (subject === this.#subject) return;

    this.#link?.close();
    this.#link = undefined;
    this.#subject = subject;
    this.patch({ trouble: undefined });
    if (!subject) return;
    this.#link = new Link((trouble) => this.patch({ trouble }));
    this.#link.run((signal, alive) => this.#attempt(signal, alive)).catch((problem) => this.#giveUp(problem));
  }

  async #attempt(signal: AbortSignal, alive: () => void): Promise<void> {
    const { id, outbox } = this.#owner;
    const { turn } = outbox.get();
    const answerId = this.#subject ?? "";
    if (turn) await this.#owner.ensureStored(turn, signal);
    const response = await (turn
      ? beginAnswer(turn, signal)
      : followAnswer(id, answerId, this.live.placeIn(answerId), signal));
    await readAnswer(response, signal, (event, eventId) => {
      alive();
      this.#take(event, eventId);
    });
  }

  #take(event: AnswerEvent, eventId: number | undefined): void {
    const { id, branch, outbox } = this.#owner;
    if (event.type === "started") {
      this.live.start(event.message, eventId);
      if (!outbox.get().turn) return;
      remember(event.conversation);
      branch.begin(event.user_message, event.message);
      this.#subject = event.message.id; // the same connection goes on
      outbox.set({});
      void noteChange(id);
      if (this.get().stopping) void this.#callStop(event.message.id);
    } else if (event.type === "done" || event.type === "error") {
      this.#end(event.message);
    } else if (event.type !== "heartbeat") {
      this.live.add(event, eventId);
      if (event.type === "trimmed") branch.change(this.#subject ?? "", (old) => ({ ...old, trimmed: event.trimmed }));
    }
  }

  #end(answer: Message): void {
    this.#owner.branch.change(answer.id, () => answer);
    void noteChange(this.#owner.id);
    void queryClient.invalidateQueries(quotaQuery);
  }

  #giveUp(problem: Problem): void {
    const { turn } = this.#owner.outbox.get();
    // Someone whose session has ended has their message sent once they have signed in again.
    if (turn && problem.reason !== "signed_out") {
      this.#withdraw(turn, problem);
    } else {
      this.#halted = true;
      this.#owner.branch.patch({ problem });
    }
  }
}
