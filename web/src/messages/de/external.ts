import type * as english from "../en/index.ts";

export const external: typeof english.external = {
  kind: "Externer Bildschirm",
  chip: "Extern",
  origin: "Von außerhalb von Deskside gesendet",
  hint: (agent) =>
    `Ein fremder Encoder sendet dieses Bild. Deskside kann nicht prüfen, ob es zeigt, was ${agent} tut.`,
  watchOnly: "Einen externen Bildschirm kann man nur ansehen.",
  publishing: "Sendet",
  silent: "Sendet nicht",
  offline: (screen) => ({
    title: `Nichts sendet an ${screen}`,
    body: "Starten Sie seinen Encoder. Das Bild erscheint dann von selbst.",
  }),
  noPicture: (screen) => ({
    title: `${screen} hat kein Bild gesendet`,
    body: "Prüfen Sie, ob sein Encoder läuft und H.264 mit regelmäßigen Keyframes sendet.",
  }),
};
