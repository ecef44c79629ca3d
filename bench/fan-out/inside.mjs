// Runs one trial in the empty network namespace that it is started in, and prints its figures.

import { execFileSync } from "node:child_process";
import { scoped, THIS_HOST } from "../../tests/support/index.mjs";
import { interrupted } from "../rig/rounds.mjs";
import { TRIALS } from "./trials.mjs";

const options = JSON.parse(process.argv[2]);

// The other servers offer no loopback candidates. There is no route out.
const NETWORK = `link set lo up
link add lan type veth peer name far
address add ${THIS_HOST}/24 dev lan
link set lan addrgenmode none
link set far addrgenmode none
link set lan up
link set far up`;

try {
  execFileSync("ip", ["-batch", "-"], { input: NETWORK });
  const figures = await scoped((scope) =>
    Promise.race([TRIALS[options.trial](scope, options), interrupted()]),
  );
  console.log(JSON.stringify(figures));
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
