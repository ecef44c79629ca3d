import type { FromViewer } from "../protocol.ts";
import type { Event } from "./state.ts";

const CHANNEL_LABEL = "deskside";
/** With this much unsent, moves are left out, so that they do not hold up a click. */
const BUSY_BYTES = 4096;

/** One WebRTC connection: the picture in, and a data channel to the node. Silent once closed. */
export class Peer {
  // The server is ICE-lite and gives its own addresses, so no STUN or TURN server is asked.
  readonly #connection = new RTCPeerConnection({ iceServers: [], bundlePolicy: "max-bundle" });
  readonly #video = this.#connection.addTransceiver("video", { direction: "recvonly" }).receiver;
  readonly channel = this.#connection.createDataChannel(CHANNEL_LABEL);
  readonly stream = new MediaStream([this.#video.track]);
  #report: (event: Event) => void;
  #framesDecoded = 0;

  constructor(report: (event: Event) => void) {
    this.#report = report;
    this.channel.onopen = () => this.#report({ type: "channel-up" });
    this.channel.onmessage = ({ data }) =>
      this.#report({ type: "from-node", message: JSON.parse(data) });
    this.channel.onclose = () => this.#report({ type: "media-down" });
    this.#connection.onconnectionstatechange = () => {
      const state = this.#connection.connectionState;
      if (state === "connected") this.#report({ type: "media-up" });
      else if (state !== "connecting") this.#report({ type: "media-down" });
    };
  }

  async offer(): Promise<string> {
    const offer = await this.#connection.createOffer();
    await this.#connection.setLocalDescription(offer);
    return offer.sdp ?? "";
  }

  accept(sdp: string): void {
    this.#connection
      .setRemoteDescription({ type: "answer", sdp })
      .catch(() => this.#report({ type: "media-down" }));
  }

  relay(message: FromViewer): void {
    const { readyState, bufferedAmount } = this.channel;
    const isMove = message.type === "input" && message.input.type === "move";
    if (readyState !== "open" || (isMove && bufferedAmount > BUSY_BYTES)) return;
    this.channel.send(JSON.stringify(message));
  }

  /** Reports progress from the decoder's counters, which advance even when nothing is painted. */
  async sample(): Promise<void> {
    const stats = await this.#video.getStats().catch(() => null);
    stats?.forEach((entry: RTCInboundRtpStreamStats) => {
      if (entry.type !== "inbound-rtp") return;
      const { framesDecoded = 0, packetsReceived = 0 } = entry;
      if (framesDecoded > this.#framesDecoded) this.#report({ type: "frame" });
      else if (framesDecoded === 0 && packetsReceived > 0) this.#report({ type: "packets" });
      this.#framesDecoded = framesDecoded;
    });
  }

  close(): void {
    this.#report = () => {};
    this.#connection.close();
  }
}
