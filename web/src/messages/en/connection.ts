import type { Detour } from "../../computer/state.ts";
import type { ViewerRoute } from "../../protocol.ts";

export const connection = {
  open: "Connection details",
  title: "Connection",
  route: "Route",
  roundTrip: "Round trip",
  loss: "Loss",
  bitrate: "Bitrate",
  unknown: "—",
  lossHidden: "Repaired by TCP",
  underOneMs: "Under 1 ms",
  bits: (amount: string, mega: boolean) => `${amount} ${mega ? "Mbit/s" : "kbit/s"}`,
  routes: {
    udp: "Direct, over UDP",
    tcp: "Direct, over TCP",
    turn: "Relayed by TURN",
    socket: "WebSocket",
  } satisfies Record<ViewerRoute, string>,
  detours: {
    blocked:
      "The server's media port could not be reached, so the picture comes the same way as this page. On a poor network it may lag.",
    loopback:
      "The server's media port is on its loopback address, so the picture comes the same way as this page. For a direct route, set media_listen to 0.0.0.0:7420.",
    "no-webrtc":
      "WebRTC is switched off in this browser, so the picture comes the same way as this page.",
    "no-h264":
      "This browser's WebRTC has no H.264, so the picture comes the same way as this page.",
  } satisfies Record<Detour, string>,
  tryDirect: "Try a direct route",
};
