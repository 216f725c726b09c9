import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { exchangeInTime } from "../../api/http";
import { defaultModel } from "../../api/models";
import type { IssuedKey, Model } from "../../api/schema.gen";
import { Copyable } from "../../ui/Copyable";
import { Segments } from "../ui/controls";
import { ShownOnce } from "../ui/ShownOnce";
import { Loaded } from "../ui/states";
import { type Language, languages, snippet } from "./snippets";

export function IssuedKeyDialog({ issued, onClose }: { issued: IssuedKey; onClose(): void }) {
  const { id, name, secret } = issued;
  const [language, setLanguage] = useState<Language>("curl");
  // Asking with the key itself gives just the models that every layer of its limits allows.
  const models = useQuery({
    queryKey: ["models of key", id],
    gcTime: 0,
    async queryFn(): Promise<Pick<Model, "id">[]> {
      const request = new Request("/v1/models", { headers: { Authorization: `Bearer ${secret}` } });
      return (await (await exchangeInTime(request)).json()).data;
    },
  });

  return (
    <ShownOnce
      title={`Copy the key for ${name}`}
      label="API key"
      secret={secret}
      about={`It works with any OpenAI client, at ${location.origin}/v1`}
      onClose={onClose}
    >
      <Loaded query={models}>
        {(allowed) => {
          const model = defaultModel(allowed);
          if (!model) return <p className="hint">This key is allowed no model yet, so there is nothing to try.</p>;
          return (
            <section className="field" aria-label="Example">
              <Segments label="Language" value={language} options={languages} onChange={setLanguage} />
              <Copyable label="example" text={snippet(language, location.origin, secret, model.id)} look="block" />
            </section>
          );
        }}
      </Loaded>
    </ShownOnce>
  );
}
