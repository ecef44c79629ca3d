// A benchmark has a `name` and a `title`, and:
//   trial({ rig, scope, route, round, prepared, output })  one round on one route: named numbers
//   compare(ours, theirs, byRoute)  optional: ratios between a round's trials
//   prepare({ rig, scope })  optional: runs once, and its result is `prepared`
//   routes  optional: the names of its routes, if not both
//   startRig(scope, binary)  optional: starts another rig than the usual, with routes of its own
//   standalone  optional: it gets no rig, but the `programs` to run, and `route` is only a name
//   long  optional: it runs only when named, once, and for `minutes`

import fanOut from "../fan-out/index.mjs";
import fleet from "../fleet/index.mjs";
import soak from "../soak/index.mjs";
import agent from "./agent.mjs";
import bytes from "./bytes.mjs";
import desktop from "./desktop.mjs";
import echo from "./echo.mjs";
import firstFrame from "./first-frame.mjs";
import latency from "./latency.mjs";
import still from "./still.mjs";
import tools from "./tools.mjs";
import unwatched from "./unwatched.mjs";

export const BENCHMARKS = [
  ...latency,
  ...echo,
  ...bytes,
  ...still,
  ...firstFrame,
  ...unwatched,
  ...agent,
  ...tools,
  ...desktop,
  ...fanOut,
  ...fleet,
  ...soak,
];
