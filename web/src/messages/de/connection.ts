import type * as english from "../en/index.ts";

export const connection: typeof english.connection = {
  open: "Verbindungsdetails",
  title: "Verbindung",
  route: "Weg",
  roundTrip: "Umlaufzeit",
  loss: "Verlust",
  bitrate: "Bitrate",
  unknown: "—",
  lossHidden: "Von TCP ausgeglichen",
  underOneMs: "Unter 1 ms",
  bits: (amount, mega) => `${amount} ${mega ? "Mbit/s" : "kbit/s"}`,
  routes: {
    udp: "Direkt, über UDP",
    tcp: "Direkt, über TCP",
    turn: "Über TURN weitergeleitet",
    socket: "WebSocket",
  },
  detours: {
    blocked:
      "Der Medienport des Servers war nicht erreichbar, daher kommt das Bild auf demselben Weg wie diese Seite. In einem schwachen Netz kann es nachhinken.",
    loopback:
      "Der Medienport des Servers liegt auf seiner Loopback-Adresse, daher kommt das Bild auf demselben Weg wie diese Seite. Für einen direkten Weg setzen Sie media_listen auf 0.0.0.0:7420.",
    "no-webrtc":
      "WebRTC ist in diesem Browser abgeschaltet, daher kommt das Bild auf demselben Weg wie diese Seite.",
    "no-h264":
      "Dem WebRTC dieses Browsers fehlt H.264, daher kommt das Bild auf demselben Weg wie diese Seite.",
  },
  tryDirect: "Direkten Weg versuchen",
};
