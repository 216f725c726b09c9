import { Icon } from "../../ui/Icon";
import { usePart, useStore } from "../../ui/store";
import { useChat } from "../context";
import { restFocus } from "../layout";
import { Picture } from "./Picture";

export function AttachmentTray() {
  const { draft } = useChat().thread;
  const attachments = usePart(draft, (state) => state.attachments);
  const uploads = useStore(draft.uploads);
  if (attachments.length + uploads.length === 0) return null;
  return (
    <ul className="tray" aria-label="Attached images">
      {attachments.map((attachment, index) => (
        <li key={attachment.id}>
          <Picture attachment={attachment} number={index + 1} />
          <Remove label={`Remove image ${index + 1}`} onRemove={() => draft.detach(attachment.id)} />
        </li>
      ))}
      {uploads.map(({ key, name, cancel }) => (
        <li key={key}>
          <span className="picture blank" role="img" aria-label={`Uploading ${name}`}>
            <Icon name="busy" />
          </span>
          <Remove label={`Cancel ${name}`} onRemove={cancel} />
        </li>
      ))}
    </ul>
  );
}

function Remove({ label, onRemove }: { label: string; onRemove(): void }) {
  return (
    <button
      type="button"
      className="tray-remove"
      aria-label={label}
      onClick={() => {
        onRemove();
        restFocus();
      }}
    >
      <Icon name="close" />
    </button>
  );
}
