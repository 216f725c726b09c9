import type { RequestRecord } from "../../api/schema.gen";
import { formatDuration } from "../format";
import { stepsOf } from "./steps";

export function Timeline({ record }: { record: RequestRecord }) {
  const share = (ms: number) => `${Math.min(1, ms / record.total_ms) * 100}%`;
  return (
    <ol className="timeline">
      {stepsOf(record).map(({ title, tone, start, length, notes, quoted }) => (
        <li key={`${title} ${start}`} className={`tone-${tone}`}>
          <div>
            <h3>{title}</h3>
            <p className="hint">{notes.filter(Boolean).join(" ")}</p>
            {quoted && (
              <details>
                <summary>What the provider said</summary>
                <pre>{quoted}</pre>
              </details>
            )}
          </div>
          {start !== undefined && (
            <div className="timeline-span">
              <span aria-hidden="true">
                <i style={{ left: `min(${share(start)}, 100% - 3px)`, width: share(length ?? 0) }} />
              </span>
              at {formatDuration(start)}
              {length !== undefined && `, for ${formatDuration(length)}`}
            </div>
          )}
        </li>
      ))}
    </ol>
  );
}
