import type { ReactNode } from "react";
import { Copyable } from "../../ui/Copyable";
import { Dialog } from "../../ui/Dialog";

interface ShownOnceProps {
  title: string;
  label: string;
  secret: string;
  about: ReactNode;
  onClose(): void;
  children?: ReactNode;
}

/** A key or a link of which the server keeps only a hash. */
export function ShownOnce({ title, label, secret, about, onClose, children }: ShownOnceProps) {
  return (
    <Dialog title={title} wide onClose={onClose}>
      <p>{about}</p>
      <section aria-label={label}>
        <Copyable label={label} text={secret} look="block" />
      </section>
      <p className="callout tone-warning">Copy it now. It cannot be shown again.</p>
      {children}
      <div className="dialog-actions">
        <button type="button" className="button primary" onClick={onClose}>
          Done
        </button>
      </div>
    </Dialog>
  );
}
