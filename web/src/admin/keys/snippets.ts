import { curlCommand } from "../../setup/curl";

export const languages = [
  { value: "curl", label: "curl" },
  { value: "python", label: "Python" },
  { value: "javascript", label: "JavaScript" },
] as const;

export type Language = (typeof languages)[number]["value"];

/** A JSON string is a valid literal in both Python and JavaScript, whatever a model is called. */
const literal = (text: string) => JSON.stringify(text);

/** A whole program that streams an answer. */
export function snippet(language: Language, origin: string, key: string, model: string): string {
  const base = literal(`${origin}/v1`);
  if (language === "curl") return curlCommand(origin, key, model);
  if (language === "python") {
    return `# pip install openai
from openai import OpenAI

client = OpenAI(
    base_url=${base},
    api_key=${literal(key)},
)
stream = client.chat.completions.create(
    model=${literal(model)},
    messages=[{"role": "user", "content": "Hello"}],
    stream=True,
)
for chunk in stream:
    for choice in chunk.choices:
        print(choice.delta.content or "", end="", flush=True)`;
  }
  return `// npm install openai, and save this as hello.mjs
import OpenAI from "openai";

const client = new OpenAI({
  baseURL: ${base},
  apiKey: ${literal(key)},
});
const stream = await client.chat.completions.create({
  model: ${literal(model)},
  messages: [{ role: "user", content: "Hello" }],
  stream: true,
});
for await (const chunk of stream) {
  process.stdout.write(chunk.choices[0]?.delta.content ?? "");
}`;
}
