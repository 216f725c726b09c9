import "./copyable.css";
import { useRef } from "react";
import { CopyButton } from "./CopyButton";

export function Copyable({ label, text, look }: { label: string; text: string; look: "inline" | "block" }) {
  const code = useRef<HTMLElement>(null);
  return (
    <div className={`copyable ${look}`}>
      <code ref={code}>{text}</code>
      <CopyButton label={label} text={text} shownIn={code} />
    </div>
  );
}
