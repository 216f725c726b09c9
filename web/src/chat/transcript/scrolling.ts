import { Store } from "../../ui/store";

/** Scroll positions are fractional, and heights are not. */
const ROUNDING_PX = 2;
/** The bottom moves while an answer streams, so a scroll towards it may fall a little short. */
const NEAR_BOTTOM_PX = 64;

/** Keeps a scroller at its bottom, except while the reader has scrolled up. Then it holds what they are reading. */
export class Scrolling {
  readonly isAway = new Store(false);
  #element: HTMLElement | undefined;
  #following = true;
  #top = 0;
  /** A message in view, and how far down the content it was. */
  #anchor: { message: HTMLElement; offset: number } | undefined;

  /** A ref for the scroller, whose one child holds the messages. */
  readonly attach = (element: HTMLElement) => {
    this.#element = element;
    const attached = new AbortController();
    const options = { passive: true, signal: attached.signal };
    element.addEventListener("scroll", () => this.#noteMovement(), options);
    // A smooth scroll begins with steps so small that following would undo them.
    element.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && this.release(), options);
    element.addEventListener("keydown", (event) => scrollsUp(event) && this.release(), options);

    const resizes = new ResizeObserver(() => this.#keepPlace());
    for (const box of [element, ...element.children]) resizes.observe(box);
    this.follow();
    return () => {
      attached.abort();
      resizes.disconnect();
    };
  };

  readonly follow = (): void => {
    this.#following = true;
    this.#scrollTo(this.#element?.scrollHeight ?? 0);
  };

  /** Stops following, so that what the reader has just opened or chosen stays where it is. */
  release(): void {
    if (!this.#element || this.#element.scrollTop === 0) return;
    this.#following = false;
    this.#noteMovement();
  }

  show(message: HTMLElement): void {
    this.#following = false;
    this.#scrollTo(message.offsetTop - NEAR_BOTTOM_PX);
  }

  #keepPlace(): void {
    const anchor = this.#anchor;
    const shift = anchor?.message.isConnected ? anchor.message.offsetTop - anchor.offset : 0;
    this.#noteMovement(); // the reader's scroll event may not have fired yet
    if (this.#following) this.follow();
    else if (shift !== 0) this.#scrollTo(this.#top + shift);
  }

  #scrollTo(top: number): void {
    if (!this.#element) return;
    this.#element.scrollTop = top;
    this.#top = this.#element.scrollTop;
    this.#anchor = undefined;
    this.#noteMovement();
  }

  #noteMovement(): void {
    if (!this.#element) return;
    const { scrollTop, scrollHeight, clientHeight } = this.#element;
    const gap = scrollHeight - clientHeight - scrollTop;
    if (scrollTop > this.#top && gap <= NEAR_BOTTOM_PX) this.#following = true;
    else if (scrollTop < this.#top && gap > ROUNDING_PX) this.#following = false;
    this.#top = scrollTop;
    this.isAway.set(!this.#following && gap > NEAR_BOTTOM_PX);
    this.#dropAnchor(this.#element);
  }

  /** Safari has no scroll anchoring of its own, and no browser has any at the very top, where earlier messages come. */
  #dropAnchor(element: HTMLElement): void {
    const old = this.#anchor;
    if (this.#following) this.#anchor = undefined;
    else if (!old?.message.isConnected || old.message.offsetTop === old.offset) {
      const messages = [...element.querySelectorAll<HTMLElement>(".message")];
      const message = messages.find(({ offsetTop, offsetHeight }) => offsetTop + offsetHeight > this.#top);
      this.#anchor = message && { message, offset: message.offsetTop };
    }
  }
}

function scrollsUp({ key, shiftKey, target }: KeyboardEvent): boolean {
  if (target instanceof HTMLTextAreaElement) return false;
  return ["ArrowUp", "PageUp", "Home"].includes(key) || (key === " " && shiftKey);
}
