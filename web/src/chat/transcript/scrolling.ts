import { Store } from "../../ui/store";

/** Scroll positions are fractional, and heights are not. */
const ROUNDING_PX = 2;
/** The bottom moves while an answer streams, so a scroll towards it may fall a little short. */
const NEAR_BOTTOM_PX = 64;
/** Leaves what is just above a message in sight with it. */
const HEADROOM_PX = 96;

/** Keeps a scroller at its bottom, except while the reader has scrolled up. Then it holds what they are reading. */
export class Scrolling {
  readonly isAway = new Store(false);
  #element: HTMLElement | undefined;
  #following = true;
  #top = 0;
  #height = 0;

  /** A ref for the scroller, whose one child holds the messages. */
  readonly attach = (element: HTMLElement) => {
    this.#element = element;
    const attached = new AbortController();
    const options = { passive: true, signal: attached.signal };
    element.addEventListener("scroll", () => this.#noteMovement(), options);
    // A smooth scroll begins with steps so small that following would undo them.
    element.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && this.release(), options);
    element.addEventListener("keydown", (event) => scrollsUp(event) && this.release(), options);

    const resizes = new ResizeObserver(() => this.#keepUp());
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
    this.#scrollTo(message.offsetTop - HEADROOM_PX);
  }

  /**
   * Call it before messages are added above, and its result after. Browsers hold the reader's place themselves,
   * but not at the very top, and Safari nowhere.
   */
  holdPlace(): () => void {
    const first = this.#element?.querySelector(".message");
    const before = first?.getBoundingClientRect().top ?? 0;
    return () => {
      if (this.#following || !this.#element || !first?.isConnected) return;
      // The answer above comes into view at once, so its height must not be an estimate.
      first.previousElementSibling?.toggleAttribute("data-laid-out", true);
      const shift = first.getBoundingClientRect().top - before;
      if (shift !== 0) this.#scrollTo(this.#element.scrollTop + shift);
    };
  }

  #keepUp(): void {
    this.#noteMovement(); // the reader's scroll event may not have fired yet
    if (this.#following) this.follow();
  }

  #scrollTo(top: number): void {
    if (!this.#element) return;
    this.#element.scrollTop = top;
    this.#top = this.#element.scrollTop;
    this.#noteMovement();
  }

  #noteMovement(): void {
    if (!this.#element) return;
    const { scrollTop, scrollHeight, clientHeight } = this.#element;
    const gap = scrollHeight - clientHeight - scrollTop;
    // Text gets its true height as it comes into view, which can pull the position up with no reader behind it.
    const isSettling =
      scrollTop < this.#top && scrollHeight !== this.#height && !this.#element.querySelector("[aria-busy=true]");
    if (scrollTop > this.#top && gap <= NEAR_BOTTOM_PX) this.#following = true;
    else if (scrollTop < this.#top && gap > ROUNDING_PX && !isSettling) this.#following = false;
    this.#top = scrollTop;
    this.#height = scrollHeight;
    this.isAway.set(!this.#following && gap > NEAR_BOTTOM_PX);
    // While following, the browser's own corrections would pass for the reader's scrolling.
    this.#element.style.overflowAnchor = this.#following ? "none" : "";
  }
}

function scrollsUp({ key, shiftKey, target }: KeyboardEvent): boolean {
  if (target instanceof HTMLTextAreaElement) return false;
  return ["ArrowUp", "PageUp", "Home"].includes(key) || (key === " " && shiftKey);
}
