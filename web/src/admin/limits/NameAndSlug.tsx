import { Field } from "../../ui/Field";
import { fold } from "../ui/search";
import type { Editor } from "./useEditor";

/** "Café Müller & Co" suggests "cafe-muller-co". */
const suggest = (name: string) => (fold(name).match(/[a-z0-9]+/g) ?? []).join("-").slice(0, 63);

/** For something new. The slug follows the name until it is typed in. */
export function NameAndSlug({ editor }: { editor: Pick<Editor<"name" | "slug">, "input" | "setField"> }) {
  const [name, slug] = [editor.input("name"), editor.input("slug")];
  return (
    <div className="field-pair">
      <Field
        {...name}
        onChange={(event) => {
          if (slug.value === suggest(name.value)) editor.setField("slug", suggest(event.target.value));
          name.onChange(event);
        }}
      />
      <Field {...slug} autoCapitalize="none" spellCheck={false} hint="Its name in the API, for good." />
    </div>
  );
}
