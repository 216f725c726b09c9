import type { AnswerEvent, Message, QueuedEvent, RetryingEvent } from "../../api/schema.gen";
import { Store } from "../../ui/store";

/** What the events of a running answer add up to. */
export interface LiveAnswer {
  id: string;
  lastEventId: number | undefined;
  content: string;
  reasoning: string;
  wait?: QueuedEvent | RetryingEvent | undefined;
  servedModel?: string;
  /** When the last event came that was not a heartbeat. */
  heardAt: number;
}

/** Takes events as fast as they come, and shows them at most once a frame. */
export class Live {
  readonly shown = new Store<LiveAnswer | undefined>(undefined);
  #latest: LiveAnswer | undefined;
  #frame: number | undefined;

  placeIn(answerId: string): number | undefined {
    return this.#latest?.id === answerId ? this.#latest.lastEventId : undefined;
  }

  start({ id, content, reasoning = "" }: Message, lastEventId: number | undefined): void {
    this.#update({ id, content, reasoning, lastEventId, heardAt: Date.now() });
  }

  add(event: AnswerEvent, lastEventId: number | undefined): void {
    if (!this.#latest) return;
    this.#update({ ...this.#latest, ...changeBy(event, this.#latest), lastEventId, heardAt: Date.now() });
  }

  #update(answer: LiveAnswer): void {
    this.#latest = answer;
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = undefined;
      this.shown.set(this.#latest);
    });
  }
}

function changeBy(event: AnswerEvent, answer: LiveAnswer): Partial<LiveAnswer> {
  switch (event.type) {
    case "delta":
      return { content: answer.content + event.text, wait: undefined };
    case "reasoning":
      return { reasoning: answer.reasoning + event.text, wait: undefined };
    case "queued":
    case "retrying":
      return { wait: event };
    case "calling":
      return { wait: undefined };
    case "fallback":
      return { servedModel: event.to };
    default:
      return {};
  }
}

/** The stored message and the events are both prefixes of one text, and either may be ahead. */
export function withLive(message: Message, live: LiveAnswer | undefined): Message {
  if (!live) return message;
  const longer = (a: string, b = "") => (a.length >= b.length ? a : b);
  return {
    ...message,
    content: longer(live.content, message.content),
    reasoning: longer(live.reasoning, message.reasoning),
    served_model: live.servedModel,
  };
}
