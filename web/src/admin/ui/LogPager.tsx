import { useState } from "react";

interface LogPagerProps {
  cursor: string;
  /** Undefined while the page loads. */
  next: string | null | undefined;
  onTurn(cursor: string): void;
}

/** Pages a log by the API's cursors. From a page that was opened by its address, the way back is to the newest. */
export function LogPager({ cursor, next, onTurn }: LogPagerProps) {
  const [cameFrom, setCameFrom] = useState<Record<string, string>>({});
  if (!cursor && !next) return null;
  function older() {
    if (!next) return;
    setCameFrom({ ...cameFrom, [next]: cursor });
    onTurn(next);
  }
  return (
    <div className="pager">
      <p className="hint">Newest first</p>
      <button
        type="button"
        className="button small"
        aria-disabled={!cursor}
        onClick={() => cursor && onTurn(cameFrom[cursor] ?? "")}
      >
        {cursor && !(cursor in cameFrom) ? "Newest" : "Newer"}
      </button>
      <button type="button" className="button small" aria-disabled={!next} onClick={older}>
        Older
      </button>
    </div>
  );
}
