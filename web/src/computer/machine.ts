// The rules of the computer surface: an event and the time go in, effects come out.
//
// The link and the picture are judged apart. The link mends itself in the background, while what
// the person is told depends on how old the picture is.

import { explainProblem } from "../api.ts";
import { text } from "../messages.ts";
import type { Channel, FromPage, Problem, Quality, ToPage } from "../protocol.ts";
import {
  act,
  disconnected,
  judgeControl,
  noticed,
  refusedControl,
  type Turn,
  viewed,
} from "./control.ts";
import { isLoopbackOnly } from "./route/sdp.ts";
import {
  type Detour,
  type Effect,
  type Event,
  initial,
  type State,
  type Stop,
  TIMING,
} from "./state.ts";

const MAX_UNOPENED = 3;
const MAX_MOVING = 6;

export function step(before: State, event: Event, now: number): [State, Effect[]] {
  const state = { ...before, now, control: { ...before.control } };
  if (before.hidden || now - before.now > TIMING.asleep) wake(state, before);
  if (state.note && now >= state.note.until) state.note = null;
  return [state, apply(state, event)];
}

/** Time that the page did not see does not count against the stream. */
function wake(state: State, before: State): void {
  const unseen = state.now - before.now;
  state.waitingSince += unseen;
  if (!before.hidden && "since" in state.link) {
    state.link = { ...state.link, since: state.link.since + unseen };
  }
}

function apply(state: State, event: Event): Effect[] {
  switch (event.type) {
    case "start":
      return start(state);
    case "online":
      return online(state);
    case "visibility":
      state.hidden = event.hidden;
      return [];
    case "note":
      return note(state, event.text);
    case "choose":
      return choose(state, event.quality);
    case "close-card":
      return act(turn(state), event);
  }
  if (state.link.step === "stopped") return [];

  switch (event.type) {
    case "tick":
      return [...judgeControl(turn(state)), ...(judgePicture(state) ?? judgeLink(state))];
    case "channel":
      return turnTo(state, event.channel);
    case "refresh":
      if (!hasSocket(state)) return [];
      note(state, text.notes.refreshed);
      return send(state, { type: "refresh" });
    case "end":
      return state.session ? [{ type: "end", session: state.session.id }] : [];
    case "ticketed":
      state.unopened += 1;
      return [];
    case "joined":
      state.unopened = 0;
      state.session = { id: event.session.id, nodeId: event.session.node_id };
      state.switching = false;
      if (state.directWorked) state.detour = null;
      return [
        ...connect(state),
        ...(state.wish ? send(state, { type: "quality", quality: state.wish }) : []),
      ];
    case "refused":
      return refused(state, event.problem);
    case "message":
      return receive(state, event.message);
    case "lost":
      return retry(state);
    case "no-webrtc":
      return fallBack(state, "no-webrtc");
    case "no-player":
      return state.channel === "terminal" ? [] : stop(state, { kind: "undecodable" });
    case "try-direct":
      if (state.link.step !== "connected" || !state.detour) return [];
      state.detour = null;
      return [{ type: "remember", blocked: false }, ...connect(state)];
    case "path-sought":
      if (state.link.step === "checking") state.link = { step: "checking", since: state.now };
      return [];
    case "path-found":
      if (state.link.step === "checking") state.link = { step: "securing", since: state.now };
      return [];
    case "path-lost":
      if (state.link.step !== "connected" || state.detour) return [];
      state.link = { step: "restarting", since: state.now };
      cut(state, "path");
      return [{ type: "restart-ice" }];
    case "media-up":
      return mediaUp(state);
    case "channel-up":
      return state.control.channelOpen || state.link.step === "restarting"
        ? []
        : act(turn(state), event);
    case "media-down":
      return mediaDown(state);
    case "packets":
      if (state.picture.kind === "none") state.picture = { kind: "undecoded" };
      return [];
    case "frame":
      state.picture = { kind: "seen", at: state.now, autoRefreshed: false };
      state.waitingSince = state.now;
      state.retries = 0;
      return [];
    default:
      return act(turn(state), event);
  }
}

const turn = (state: State): Turn => ({
  control: state.control,
  now: state.now,
  note: (words) => note(state, words),
});

function receive(state: State, message: ToPage): Effect[] {
  switch (message.type) {
    case "view":
      state.view = message.view;
      if (state.wish === message.view.chosen) state.wish = null;
      state.own ??= message.view.chosen;
      if (message.view.channel === state.channel) state.switching = false;
      return [...viewed(turn(state), message.view.control), ...askForChannel(state)];
    case "notice":
      noticed(turn(state), message.notice);
      return [];
    case "answer":
      if (state.link.step !== "offering") return [];
      state.answerMs = state.now - state.link.since;
      state.link = { step: "checking", since: state.now };
      state.loopbackOnly = isLoopbackOnly(message.sdp);
      return [{ type: "accept", answer: message.sdp }];
    case "ice-restarted":
      if (state.link.step !== "restarting") return [];
      state.link = { step: "checking", since: state.now };
      return [{ type: "accept", answer: message.ice }];
    case "piped":
      if (state.link.step !== "piping") return [];
      state.link = { step: "connected", since: state.now };
      return [{ type: "open-pipe" }, ...act(turn(state), { type: "channel-up" })];
    case "tick":
      state.clock = { ...message.clock, at: state.now };
      state.bytes = message.bytes;
      return [];
    case "restarted":
      return note(state, text.notes.restarted[message.what]);
    case "problem":
      if (state.control.intent.type !== "none") {
        const explained = refusedControl(turn(state), message.problem);
        return explained ? [] : note(state, explainProblem(message.problem));
      }
      return refusedMessage(state, message.problem);
    case "ended":
      return stop(state, { kind: "ended", reason: message.reason });
    default:
      // A newer server may say more than this page knows.
      return [];
  }
}

function refusedMessage(state: State, problem: Problem): Effect[] {
  const { step } = state.link;
  if (problem.code === "rate-limited")
    return [...note(state, explainProblem(problem)), ...stayOnChannel(state)];
  // The server has already given that connection up.
  if (step === "restarting") return connect(state);
  if (step === "offering" && problem.code === "no-h264") return fallBack(state, "no-h264");
  if (step === "offering" || step === "piping") return refused(state, problem);
  return [...note(state, explainProblem(problem)), ...stayOnChannel(state)];
}

/** What the other channel last showed says nothing of this one. */
function turnTo(state: State, channel: Channel): Effect[] {
  if (state.channel !== channel) {
    const picture = { kind: "none" } as const;
    Object.assign(state, { channel, switching: false, picture, waitingSince: state.now });
  }
  return askForChannel(state);
}

function askForChannel(state: State): Effect[] {
  const { view, channel } = state;
  if (state.switching || (view?.channel ?? channel) === channel || !hasSocket(state)) return [];
  state.switching = true;
  return send(state, { type: "channel", channel });
}

function stayOnChannel(state: State): Effect[] {
  return state.switching && state.view ? turnTo(state, state.view.channel) : [];
}

function refused(state: State, problem: Problem): Effect[] {
  const { code, reason } = problem;
  const lapsed = code === "not-found" || reason === "no-viewer" || reason === "node-unavailable";
  if (state.session && lapsed) {
    // The session ended while the network, or the server that had it, was away.
    state.session = null;
    return retry(state);
  }
  if (reason) return stop(state, { kind: "ended", reason });
  // After a drop, the server may still count this page's old socket.
  const ownPlace = code === "viewer-limit" && state.picture.kind === "seen";
  // A node that has lost its server needs a moment to reach the next.
  const moving = code === "node-offline" && state.retries > 0 && state.retries < MAX_MOVING;
  if (ownPlace || moving || code === "unavailable") return retry(state);
  return stop(state, { kind: "refused", problem });
}

function judgePicture(state: State): Effect[] | null {
  const { picture } = state;
  const waited = state.now - state.waitingSince;
  if (picture.kind !== "seen") {
    if (waited < TIMING.abandon) return null;
    if (!hasSocket(state)) return stop(state, { kind: "unreachable" });
    if (picture.kind === "undecoded") return stop(state, { kind: "undecodable" });
    return stop(state, { kind: "ended", reason: "abandoned" });
  }
  if (waited >= TIMING.giveUp) {
    if (!hasSocket(state)) return stop(state, { kind: "unreachable" });
    return stop(state, { kind: "ended", reason: "stalled" });
  }
  if (waited < TIMING.autoRefresh || picture.autoRefreshed || !hasSocket(state)) return null;
  state.picture = { ...picture, autoRefreshed: true };
  return send(state, { type: "refresh" });
}

function judgeLink(state: State): Effect[] {
  const { link, now } = state;
  if (link.step === "resting") return now >= link.until ? join(state) : [];
  if (link.step === "stopped" || link.step === "connected") return [];
  const brief = link.step === "checking" || link.step === "restarting";
  const patience = brief ? Math.min(TIMING.path + 4 * state.answerMs, TIMING.step) : TIMING.step;
  if (now - link.since < patience) return [];
  // In any other step it is the socket that is silent, as when this computer's address has changed.
  return link.step === "checking" || link.step === "securing" ? mediaDown(state) : retry(state);
}

function mediaUp(state: State): Effect[] {
  const { link, picture, channel } = state;
  if (link.step !== "checking" && link.step !== "securing") return [];
  state.directWorked = true;
  state.link = { step: "connected", since: state.now };
  // A decoder that has missed frames would wait up to 3 s before it asked for a keyframe itself.
  const hasGap = channel === "screen" && picture.kind === "seen" && picture.cutBy === "path";
  return hasGap ? send(state, { type: "refresh" }) : [];
}

function cut(state: State, cutBy: "connection" | "path"): void {
  state.control.channelOpen = false;
  if (state.picture.kind === "seen") state.picture = { ...state.picture, cutBy };
}

function mediaDown(state: State): Effect[] {
  const { step } = state.link;
  if (step === "connected" || step === "restarting") return connect(state);
  if (step === "piping") return retry(state);
  const effects = fallBack(state, state.loopbackOnly ? "loopback" : "blocked");
  return state.directWorked ? effects : [...effects, { type: "remember", blocked: true }];
}

function fallBack(state: State, why: Detour): Effect[] {
  state.detour = why;
  return connect(state);
}

function start(state: State): Effect[] {
  if (state.link.step !== "stopped" && state.link.step !== "resting") return [];
  const { hidden, channel, wish, own, detour, directWorked } = state;
  Object.assign(state, initial(state.now, own), { hidden, channel, wish, detour, directWorked });
  return join(state);
}

function online(state: State): Effect[] {
  const { link } = state;
  if (link.step === "resting") return join(state);
  return link.step === "stopped" && link.why.kind === "unreachable" ? start(state) : [];
}

function choose(state: State, quality: Quality): Effect[] {
  const settled = state.wish === null && state.view?.chosen === quality;
  state.wish = settled ? null : quality;
  state.own = quality;
  return send(state, { type: "quality", quality });
}

function join(state: State): Effect[] {
  state.link = { step: "joining", since: state.now };
  return [{ type: "join", session: state.session?.id ?? null }];
}

function connect(state: State): Effect[] {
  state.link = { step: state.detour ? "piping" : "offering", since: state.now };
  cut(state, "connection");
  return [{ type: state.detour ? "pipe" : "offer", quality: state.own }];
}

function retry(state: State): Effect[] {
  // Requests get through and sockets do not, which is how a proxy that drops upgrades looks.
  if (state.unopened >= MAX_UNOPENED && state.picture.kind === "none") {
    return stop(state, { kind: "no-socket" });
  }
  const pause = Math.min(TIMING.firstRetry * 2 ** state.retries, TIMING.longestRetry);
  state.link = { step: "resting", until: state.now + pause };
  state.retries += 1;
  state.control = disconnected(state.control);
  return [{ type: "leave" }];
}

function stop(state: State, why: Stop): Effect[] {
  state.link = { step: "stopped", why };
  state.control = disconnected(state.control);
  // An ended session has already ended its grant.
  if (why.kind === "ended" && why.reason !== "stalled" && state.control.card?.type === "cut-off") {
    state.control.card = { type: "released", reason: "session-ended", yours: true };
  }
  state.note = null;
  return [{ type: "leave" }];
}

function note(state: State, words: string): Effect[] {
  state.note = { text: words, until: state.now + TIMING.note };
  return [];
}

const send = (state: State, message: FromPage): Effect[] =>
  hasSocket(state) ? [{ type: "send", message }] : [];

export const hasSocket = ({ link }: State): boolean =>
  link.step !== "joining" && link.step !== "resting" && link.step !== "stopped";
