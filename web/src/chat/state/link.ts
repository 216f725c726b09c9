import { asProblem, type Problem } from "../../api/problem";

/** The server sends a heartbeat after 10 s of silence, so this is two missed ones and some grace. */
const SILENCE_LIMIT_MS = 25_000;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 8000;

/** One try. It calls `alive` at each sign of life, and resolves when there is nothing more to do. */
type Attempt = (signal: AbortSignal, alive: () => void) => Promise<void>;

/** Repeats an attempt for as long as only the way to the server is at fault, and ends one that goes silent. */
export class Link {
  readonly #onTrouble: (trouble: Problem | undefined) => void;
  /** Ends the attempt, or the wait, that is under way. */
  #step = new AbortController();
  #failures = 0;
  #hurried = false;
  #closed = false;

  constructor(onTrouble: (trouble: Problem | undefined) => void) {
    this.#onTrouble = onTrouble;
  }

  /** Resolves when an attempt does, or the link is closed. It rejects with a problem that repeating cannot mend. */
  async run(attempt: Attempt): Promise<void> {
    while (!this.#closed) {
      try {
        return await this.#watch(attempt);
      } catch (error) {
        if (this.#closed) return;
        const problem = asProblem(error);
        if (!isPassing(problem)) throw problem;
        this.#failures++;
        this.#onTrouble(problem);
        if (!this.#hurried) await this.#wait();
      }
    }
  }

  /** Gives up on the present attempt or wait, and tries at once. */
  reconnect(): void {
    this.#hurried = true;
    this.#step.abort();
  }

  close(): void {
    this.#closed = true;
    this.#step.abort();
  }

  async #watch(attempt: Attempt): Promise<void> {
    const step = this.#nextStep();
    const startWatchdog = () => setTimeout(() => step.abort(), SILENCE_LIMIT_MS);
    let watchdog = startWatchdog();
    try {
      await attempt(step.signal, () => {
        clearTimeout(watchdog);
        watchdog = startWatchdog();
        if (this.#failures > 0) this.#onTrouble(undefined);
        this.#failures = 0;
      });
    } finally {
      clearTimeout(watchdog);
      step.abort();
    }
  }

  #wait(): Promise<void> {
    // The jitter keeps the tabs of a restarted server from all coming back at once.
    const waitMs = Math.min(FIRST_WAIT_MS * 2 ** this.#failures, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
    const { signal } = this.#nextStep();
    return new Promise((resume) => {
      setTimeout(resume, waitMs);
      signal.addEventListener("abort", () => resume());
    });
  }

  #nextStep(): AbortController {
    this.#hurried = false;
    this.#step = new AbortController();
    return this.#step;
  }
}

function isPassing({ retryable, source }: Problem): boolean {
  return retryable && (source === "connection" || source === "gateway");
}
