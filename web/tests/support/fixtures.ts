import { test as base, expect } from "@playwright/test";
import { Chat } from "./chat";
import { Relay } from "./relay";
import { scriptedSteps } from "./scripts";
import { Server } from "./server";

interface TestFixtures {
  /** The page's controls, with nothing opened yet. */
  app: Chat;
  /** The chat, signed in to the worker's server. */
  chat: Chat;
  /** The same, through a relay that the test can break. */
  relayed: { chat: Chat; relay: Relay };
  /** A server for this test alone, which the test starts. */
  ownServer: Server;
}

export const test = base.extend<TestFixtures, { server: Server }>({
  server: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern
    async ({}, use) => {
      const server = new Server();
      try {
        await server.start(scriptedSteps, { SLUICE_DEMO: "1" });
        await server.setUp();
        await server.reset();
        await use(server);
      } finally {
        await server.stop();
      }
    },
    { scope: "worker" },
  ],

  // biome-ignore lint/correctness/noEmptyPattern: as above
  async ownServer({}, use) {
    const server = new Server();
    await use(server);
    await server.stop();
  },

  // Every test also fails on an exception, a console error or a breach of the Content-Security-Policy.
  async context({ context }, use) {
    const faults: string[] = [];
    context.on("weberror", (error) => faults.push(String(error.error())));
    context.on("console", (message) => {
      // Chromium itself logs each API call that fails, and many do on purpose.
      const failedCall = message.text().startsWith("Failed to load") && message.location().url.includes("/api/v1/");
      if (message.type() === "error" && !failedCall) faults.push(message.text());
    });
    await context.addInitScript(() => {
      addEventListener("securitypolicyviolation", (event) => console.error(`CSP: ${event.violatedDirective}`));
    });
    await use(context);
    await context.setOffline(false); // the next test has the same context, and Playwright resets all but this
    expect(faults).toEqual([]);
  },

  async app({ page }, use) {
    await use(new Chat(page));
  },

  async chat({ app, server }, use) {
    await app.open(server);
    await use(app);
    await server.reset();
  },

  async relayed({ app, server }, use) {
    const relay = new Relay(server.url);
    await app.open({ url: await relay.start(), sessionToken: server.sessionToken });
    await use({ chat: app, relay });
    relay.stop();
    await server.reset();
  },
});
