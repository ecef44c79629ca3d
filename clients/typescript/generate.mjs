// Writes api.ts: DESKSIDE_TOKEN=… node clients/typescript/generate.mjs URL

import { writeFile } from "node:fs/promises";
import types, { astToString } from "openapi-typescript";

const token = process.env.DESKSIDE_TOKEN ?? process.env.DESKSIDE_AGENT_TOKEN;
const [url] = process.argv.slice(2);
if (!url || !token) {
  console.error(
    "Give the server's address, and a token in DESKSIDE_TOKEN or DESKSIDE_AGENT_TOKEN.",
  );
  process.exit(2);
}
const headers = { authorization: `Bearer ${token}` };
const response = await fetch(new URL("/api/v1/openapi.json", url), { headers });
if (!response.ok) {
  console.error(`The server answered ${response.status}: ${await response.text()}`);
  process.exit(1);
}
const source = astToString(await types(await response.json()));
await writeFile(new URL("api.ts", import.meta.url), source);
