const SLICE_MS = 8;

/** Highlighting and typesetting that is yet to be done. The newest goes first, since a chat is read at its end. */
const waiting: (() => void)[] = [];
let working = false;

function work(): void {
  const deadline = performance.now() + SLICE_MS;
  while (waiting.length > 0 && performance.now() < deadline) {
    try {
      waiting.pop()?.();
    } catch {
      // What cannot be refined stays plain text.
    }
  }
  working = waiting.length > 0;
  if (working) requestAnimationFrame(work);
}

/**
 * Returns a function that runs jobs with a module, which it loads on first use, and returns a way to cancel each.
 * Jobs run before the next paint if there is time, and never if the module fails to load.
 */
export function refiner<Module>(load: () => Promise<Module>): (job: (module: Module) => void) => () => void {
  let loading: Promise<Module | undefined> | undefined;
  return (job) => {
    let wanted = true;
    loading ??= load().catch(() => undefined);
    void loading.then((module) => {
      if (!module || !wanted) return;
      waiting.push(() => wanted && job(module));
      if (!working) queueMicrotask(work);
      working = true;
    });
    return () => {
      wanted = false;
    };
  };
}
