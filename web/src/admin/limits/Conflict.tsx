import type { Difference } from "./useEditor";

export function Conflict({ theirs }: { theirs: Difference[] }) {
  if (theirs.length === 0) return null;
  return (
    <div className="callout tone-warning" role="alert">
      <strong>Someone else changed this while you were editing</strong>
      <ul>
        {theirs.map(({ label, before, after }) => (
          <li key={label}>
            {label}: {before} → {after}
          </li>
        ))}
      </ul>
      <p>Nothing was saved, and your edits are still here. Save again to apply them on top.</p>
    </div>
  );
}
