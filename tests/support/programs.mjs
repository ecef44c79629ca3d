import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** A program of a conda-forge package: the one that `scripts/setup` installed, or else PATH's. */
export function condaProgram(from, name) {
  const installed = fileURLToPath(new URL(`../../.tools/${from}/bin/${name}`, import.meta.url));
  return existsSync(installed) ? installed : name;
}
