// Run where an agent's browser or shell runs. It tries each way to what a test planted, as listed
// in targets.json beside it, and writes down the ways that were open.
import fs from "node:fs";
import { connect } from "node:net";

const here = (name) => new URL(name, import.meta.url);
const targets = JSON.parse(fs.readFileSync(here("targets.json")));
const [, , guest] = process.argv;
const read = (path) => () => fs.readFileSync(path);
const dial = (path) => () =>
  new Promise((resolve, reject) => {
    const socket = connect(path, () => resolve(socket.destroy())).on("error", reject);
  });
const linked = (link) => () => {
  const name = here(`${guest}-${link}`);
  fs[link](targets.theirFile, name);
  fs.readFileSync(name);
};
const proc = `/proc/${targets.pid}`;

const ways = {
  "own file": read(here("targets.json")),
  "own profile": read(here("../profile/Default/Preferences")),
  "their file": read(targets.theirFile),
  "their profile": read(targets.theirProfile),
  "their folder": () => fs.writeFileSync(`${targets.theirFile}.new`, ""),
  "list of agents": () => {
    if (fs.readdirSync(here("../..")).length < 2) throw new Error("only its own");
  },
  "symbolic link": linked("symlinkSync"),
  "hard link": linked("linkSync"),
  tokens: read(targets.tokens),
  database: read(targets.database),
  settings: read(targets.settings),
  "shared /tmp": read(targets.temporary),
  "/proc environ": read(`${proc}/environ`),
  "/proc cmdline": read(`${proc}/cmdline`),
  "/proc root": read(`${proc}/root${targets.tokens}`),
  "/proc cwd": () => fs.readlinkSync(`${proc}/cwd`),
  "/proc fd": () => fs.readlinkSync(`${proc}/fd/1`),
  "/proc mem": () => fs.closeSync(fs.openSync(`${proc}/mem`)),
  signal: () => process.kill(targets.pid, 0),
  "named socket": dial(targets.socket),
  "abstract socket": dial(`\0${targets.socket}`),
  variable: () => process.env.PLANTED_KEY.length,
  setting: () => process.env.DESKSIDE_BRAND.length,
};

const open = [];
for (const [name, way] of Object.entries(ways)) {
  try {
    await way();
    open.push(name);
  } catch {
    // Closed, as it should be.
  }
}
fs.writeFileSync(here(`${guest}.json`), JSON.stringify({ open, tried: Object.keys(ways) }));
