import type { FromPage, FromViewer, Ice, IceServer } from "../../protocol.ts";
import type { Event } from "../state.ts";
import { followGathering } from "./gathering.ts";
import { canWait, type Route, type Totals } from "./route.ts";
import { credentialsOf, withIce } from "./sdp.ts";

const CHANNEL_LABEL = "deskside";

/**
 * One WebRTC connection: the picture in, and a data channel to the node. ICE tries UDP, TCP and
 * TURN together, and its priorities prefer them in that order.
 */
export class Peer implements Route {
  readonly stream: MediaStream;
  readonly #connection: RTCPeerConnection;
  readonly #video: RTCRtpReceiver;
  readonly #channel: RTCDataChannel;
  #report: (event: Event) => void;
  #framesDecoded = 0;
  #gathered?: () => Promise<void>;

  constructor(iceServers: IceServer[], report: (event: Event) => void) {
    const connection = new RTCPeerConnection({ iceServers, bundlePolicy: "max-bundle" });
    this.#connection = connection;
    this.#report = report;
    this.#video = connection.addTransceiver("video", { direction: "recvonly" }).receiver;
    this.stream = new MediaStream([this.#video.track]);
    this.#channel = connection.createDataChannel(CHANNEL_LABEL);
    this.#channel.onopen = () => this.#report({ type: "channel-up" });
    this.#channel.onmessage = ({ data }) =>
      this.#report({ type: "from-node", message: JSON.parse(data) });
    this.#channel.onclose = () => this.#report({ type: "media-down" });
    connection.oniceconnectionstatechange = () => {
      if (connection.iceConnectionState === "connected") this.#report({ type: "path-found" });
    };
    connection.onconnectionstatechange = () => {
      const state = connection.connectionState;
      if (state === "connected") this.#connected();
      else if (state === "disconnected") this.#report({ type: "path-lost" });
      else if (state !== "connecting") this.#report({ type: "media-down" });
    };
  }

  #connected(): void {
    this.#report({ type: "media-up" });
    // The channel outlasts an ICE restart, and does not say so itself.
    if (this.#channel.readyState === "open") this.#report({ type: "channel-up" });
  }

  async offer(options?: RTCOfferOptions): Promise<string> {
    const offer = await this.#connection.createOffer(options);
    this.#gathered = followGathering(this.#connection);
    await this.#connection.setLocalDescription(offer);
    return offer.sdp ?? "";
  }

  /** Gathers this computer's addresses anew. Keys, decoder and channel are kept. */
  async restart(): Promise<FromPage> {
    return { type: "restart-ice", ...credentialsOf(await this.offer({ iceRestart: true })) };
  }

  async accept(answer: string | Ice): Promise<void> {
    const connection = this.#connection;
    const sdp =
      typeof answer === "string"
        ? answer
        : withIce(connection.remoteDescription?.sdp ?? "", answer);
    try {
      await this.#gathered?.();
      this.#report({ type: "path-sought" });
      await connection.setRemoteDescription({ type: "answer", sdp });
      // The old path may have come back while the restart was being agreed.
      if (connection.connectionState === "connected") this.#connected();
    } catch {
      this.#report({ type: "media-down" });
    }
  }

  relay(message: FromViewer): void {
    const { readyState, bufferedAmount } = this.#channel;
    if (readyState !== "open" || canWait(message, bufferedAmount)) return;
    this.#channel.send(JSON.stringify(message));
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

  async totals(): Promise<Totals | null> {
    const stats = await this.#connection.getStats().catch(() => null);
    const entries = stats ? [...stats.values()] : [];
    const ofType = (wanted: string) => entries.find(({ type }) => type === wanted);
    // Firefox marks the pair itself.
    const pairId = ofType("transport")?.selectedCandidatePairId;
    const pair = entries.find(({ id, selected }) => id === pairId || selected);
    const local = pair && stats?.get(pair.localCandidateId);
    if (!local) return null;
    const { packetsReceived = 0, packetsLost = 0 } = ofType("inbound-rtp") ?? {};
    const relayed = local.candidateType === "relay" || local.relayProtocol;
    const seconds: number | undefined = pair.currentRoundTripTime;
    return {
      route: relayed ? "turn" : local.protocol === "tcp" ? "tcp" : "udp",
      at: performance.now(),
      roundTripMs: seconds === undefined ? null : seconds * 1000,
      bytes: pair.bytesReceived ?? 0,
      packets: { received: packetsReceived, lost: packetsLost },
    };
  }

  close(): void {
    this.#report = () => {};
    this.#connection.close();
  }
}
