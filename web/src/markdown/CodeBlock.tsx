import "./code.css";
import { memo, type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { CopyButton } from "../ui/CopyButton";
import { piecesOf } from "./pieces";
import { refiner } from "./refine";
import { focusableWhileScrollable } from "./scrollable";

const withHighlighter = refiner(async () => (await import("./highlight")).prepare());

export function CodeBlock({ info, source }: { info: string; source: string }) {
  const code = useRef<HTMLElement>(null);
  const language = /^[\w+#.-]{1,24}/.exec(info.trim())?.[0].toLowerCase() ?? "";
  return (
    <div className="markdown-code" dir="ltr">
      <div className="markdown-code-bar">
        <span>{language}</span>
        <CopyButton label="code" text={source} shownIn={code} />
      </div>
      {/* biome-ignore lint/a11y/useSemanticElements: it is no group of fields */}
      <pre ref={focusableWhileScrollable} role="group" aria-label={`${language} code`.trim()}>
        <code ref={code}>
          {piecesOf(source).map((piece, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: pieces are only ever added at the end
            <Piece key={index} language={language} source={piece} />
          ))}
        </code>
      </pre>
    </div>
  );
}

const Piece = memo(function Piece({ language, source }: { language: string; source: string }) {
  const [done, setDone] = useState<{ language: string; source: string; spans: ReactNode }>();
  useLayoutEffect(() => {
    if (!language) return undefined;
    return withHighlighter((highlight) => {
      const spans = highlight(language, source);
      flushSync(() => setDone({ language, source, spans }));
    });
  }, [language, source]);

  const start = done?.language === language && source.startsWith(done.source) ? done : undefined;
  return (
    <span className="markdown-piece">
      {start?.spans}
      {source.slice(start?.source.length)}
    </span>
  );
});
