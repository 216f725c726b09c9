import { defineConfig } from "@playwright/test";
import { chromiumFlags, findChromium } from "./tests/support/chromium";

export default defineConfig({
  testDir: "tests",
  // Each worker has a server of its own, and runs one test at a time against it. A third uses the two cores while
  // the others wait for a timeout or a poll.
  workers: 3,
  fullyParallel: true,
  forbidOnly: true,
  reporter: "list",
  // Tests wait on events, so these only bound a failure. They are long for the sake of a busy machine.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    // A window of its own would be half of what most tests cost, and a spinner keeps a core painting.
    reuseContext: true,
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
    launchOptions: { executablePath: findChromium(), args: chromiumFlags },
  },
});
