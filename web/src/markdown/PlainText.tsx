import { piecesOf } from "./pieces";

export function PlainText({ text }: { text: string }) {
  return (
    <p dir="auto">
      {piecesOf(text).map((piece, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: pieces are only ever added at the end
        <span key={index} className="markdown-piece">
          {piece}
        </span>
      ))}
    </p>
  );
}
