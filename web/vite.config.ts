import { defineConfig } from "vite";

// The build is committed, so the caller's NODE_ENV must not select React's development bundle.
process.env.NODE_ENV = "production";

export default defineConfig({
  plugins: [
    {
      // KaTeX offers each font in three formats, and all that its styles name would be embedded in the binary.
      name: "woff2-only",
      enforce: "pre",
      transform: (css, id) =>
        id.endsWith("/katex.css") ? css.replace(/, url\([^)]+\) format\("(woff|truetype)"\)/g, "") : undefined,
    },
  ],
  resolve: { alias: { entities: `${import.meta.dirname}/src/markdown/syntax/entities.ts` } },
  build: {
    // A test holds the first script to its budget, which is in compressed bytes.
    chunkSizeWarningLimit: 700,
    // The Content-Security-Policy refuses data: URLs.
    assetsInlineLimit: 0,
    // For older browsers light-dark() would be rewritten to variables that ignore a color-scheme set by script.
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    modulePreload: { polyfill: false },
    // Libraries mark modules with "use client", which means nothing where there is no server rendering.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
