import { fileURLToPath } from "node:url";
import { runnerImport } from "vite";

/** Imports a TypeScript module of the page, which Node 20 cannot do by itself. */
export async function source(path) {
  const file = fileURLToPath(new URL(`../src/${path}`, import.meta.url));
  return (await runnerImport(file, { configFile: false })).module;
}
