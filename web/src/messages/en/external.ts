import type { Explanation } from "../../messages.ts";

export const external = {
  kind: "External screen",
  chip: "External",
  origin: "Published from outside Deskside",
  hint: (agent: string) =>
    `An outside encoder sends this picture. Deskside cannot tell that it shows what ${agent} is doing.`,
  watchOnly: "An external screen can only be watched.",
  publishing: "Publishing",
  silent: "Not publishing",
  offline: (screen: string): Explanation => ({
    title: `Nothing is publishing to ${screen}`,
    body: "Start its encoder, and the picture comes by itself.",
  }),
  noPicture: (screen: string): Explanation => ({
    title: `${screen} sent no picture`,
    body: "Check that its encoder is running, and that it sends H.264 with regular keyframes.",
  }),
};
