import { useState } from "react";
import { useLocation } from "wouter";
import { requestPath } from "../paths";
import { SearchBox } from "../ui/controls";
import { requestIdIn } from "./requestId";

/** Opens a request as soon as its id is in the box. */
export function Lookup() {
  const [, navigate] = useLocation();
  const [text, setText] = useState("");
  function read(typed: string) {
    const id = requestIdIn(typed);
    setText(id ? "" : typed);
    if (id) navigate(requestPath(id));
  }
  return (
    <div className="lookup">
      <SearchBox label="Paste a request id or a log line" value={text} onChange={read} />
      <p className="hint" role="status">
        {text.trim() && "No id in that. One is req_ and 32 hex digits."}
      </p>
    </div>
  );
}
