import { defineConfig } from "vite";

// The sign-in page is built apart: it is public, and so shares no file with the other pages.
export default defineConfig(({ mode }) => ({
  ...(mode === "sign-in" && { root: "sign-in", base: "/sign-in/" }),
  build: {
    outDir: mode === "sign-in" ? "../dist/sign-in" : "dist",
    emptyOutDir: true,
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    modulePreload: false,
  },
}));
