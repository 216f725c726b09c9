import { expect } from "@playwright/test";
import { COMPLETIONS, DEMO_ANSWER } from "./support/chat";
import { test } from "./support/fixtures";
import { MARKUP, UNICODE } from "./support/scripts";

test("an answer ends with its usage, and is the context of the next until a new chat", async ({ page, chat }) => {
  await expect(chat.picker.getByRole("option", { name: "demo — Answers normally" })).toBeAttached();
  await chat.ask("demo", "One");
  await expect(chat.text).toHaveText(DEMO_ANSWER);
  await expect(chat.answer).toContainText(/Tokens: \d+ in, \d+ out/);
  await expect(page.getByRole("status")).toContainText("Hello! This answer");

  expect(await chat.ask("unicode", "Two")).toEqual([
    { role: "user", content: "One" },
    { role: "assistant", content: expect.stringMatching(DEMO_ANSWER) },
    { role: "user", content: "Two" },
  ]);
  await chat.button("New chat").click();
  expect(await chat.ask("unicode", "Three")).toEqual([{ role: "user", content: "Three" }]);
});

test("text shows as it streams, and Stop keeps it and cancels the request", async ({ page, chat, server }) => {
  const response = page.waitForResponse(COMPLETIONS);
  await chat.send("held");
  await expect(chat.text).toHaveText("The first words,");
  await chat.button("Stop").click();
  await expect(chat.answer).toContainText("Stopped.");
  await expect(chat.text).toHaveText("The first words,");
  const requestId = String((await response).headers()["x-request-id"]);
  await expect.poll(() => server.outcomeOf(requestId)).toBe("cancelled");
});

test("a stop before the first token sends no empty answer later", async ({ chat }) => {
  await chat.send("held-at-start", "One");
  await expect(chat.answer).toContainText("Waiting for the model");
  await chat.button("Stop").click();
  await expect(chat.answer).toContainText("Stopped before the answer began.");
  expect(await chat.ask("unicode", "Two")).toEqual([{ role: "user", content: "One\n\nTwo" }]);
  await expect(chat.text).toHaveText(UNICODE);
});

test("a new chat ends the running answer", async ({ chat, server }) => {
  await chat.send("endless");
  await expect(chat.text).toBeVisible();
  await chat.button("New chat").click();
  await chat.ask("unicode");
  await expect(chat.text).toHaveText(UNICODE);
  await expect.poll(() => server.openStreams()).toBe(0);
});

test("a retry goes unnoticed, and a fallback is named", async ({ chat }) => {
  await chat.ask("demo-flaky");
  await expect(chat.text).toHaveText(DEMO_ANSWER);
  await expect(chat.answer).not.toContainText("another model");
  await chat.ask("demo-fallback");
  await expect(chat.answer).toContainText("Answered by another model: demo stood in for demo-fallback.");
});

test("a fallback is named even when the status went out before it", async ({ app, ownServer }) => {
  await ownServer.start(undefined, { SLUICE_HEARTBEAT: "1ms" });
  await ownServer.setUp();
  await app.open(ownServer);
  await app.ask("demo-fallback");
  await expect(app.answer).toContainText("Answered by another model: demo stood in for demo-fallback.");
});

test("an answer says when earlier messages were left out", async ({ chat }) => {
  await chat.ask("unicode", "word ".repeat(500));
  await expect(chat.answer).not.toContainText("left out");
  await chat.ask("demo-small-context");
  await expect(chat.answer).toContainText("Earlier messages left out: the oldest 2 did not fit");
});

test("reasoning is folded away until it is asked for", async ({ chat }) => {
  await chat.ask("demo-reasoning");
  const reasoning = chat.answer.getByText("a greeting is the safest answer");
  await expect(chat.text).toHaveText(DEMO_ANSWER);
  await expect(reasoning).toBeHidden();
  await chat.answer.getByText("Reasoning", { exact: true }).press("Enter");
  await expect(reasoning).toBeVisible();
});

test("a cut or empty answer does not pass as whole", async ({ chat }) => {
  await chat.ask("too-long");
  await expect(chat.answer).toContainText("Cut short: the answer reached its length limit.");
  await chat.ask("censored");
  await expect(chat.answer).toContainText("Cut short by the provider’s content filter.");
  await chat.ask("mute");
  await expect(chat.answer).toContainText("The model finished without an answer.");
});

test("markup from a person or a model stays text", async ({ page, chat }) => {
  await chat.ask("markup", MARKUP);
  await expect(chat.questions).toHaveText(MARKUP);
  await expect(chat.text).toHaveText(MARKUP);
  await expect(chat.answer.locator("details p")).toHaveText(MARKUP);
  await expect(page.getByRole("main").locator("img, script, b, a")).toHaveCount(0);
  await expect(page).toHaveTitle("Sluice");
});

test("characters and whitespace survive arriving a byte at a time", async ({ page, chat }) => {
  // The network would join small writes again, so the body is split where the page receives it.
  await page.evaluate(() => {
    const realFetch = window.fetch;
    window.fetch = async (...args) => {
      const response = await realFetch(...args);
      const splitter = new TransformStream<Uint8Array, Uint8Array>({
        transform(bytes, output) {
          for (const byte of bytes) output.enqueue(Uint8Array.of(byte));
        },
      });
      return new Response(response.body?.pipeThrough(splitter), response);
    };
  });
  await chat.ask("unicode");
  expect(await chat.text.innerText()).toBe(UNICODE);
});

test("a fast answer renders at most once a frame", async ({ page, chat }) => {
  const watch = await page.evaluateHandle(() => {
    const counts = { frames: 0, renders: 0 };
    const countFrame = () => {
      counts.frames++;
      requestAnimationFrame(countFrame);
    };
    new MutationObserver((changes) => {
      if (!changes.some(({ target }) => target.parentElement?.closest(".answer-text"))) return;
      if (counts.renders++ === 0) countFrame();
    }).observe(document.body, { subtree: true, characterData: true });
    return counts;
  });
  await chat.ask("rapid");
  await expect(chat.answer).toContainText("1,000 out");
  const { frames, renders } = await watch.jsonValue();
  expect(renders).toBeLessThanOrEqual(frames + 1);
});
