// Settings, Health.

export const health = {
  title: "The last hour",
  hint: "What this organization's viewers experienced, minute by minute.",
  since: (time: string) => `The server started at ${time}, and knows nothing earlier.`,
  adminsOnly: "Only an owner or an admin can see these figures.",
  unmeasured: "Nothing measured",
  median: "Median",
  slowest: "95th percentile",
  times: (median: string, slowest: string) => `Median ${median} · 95% within ${slowest}`,
  inAll: (amount: string) => `${amount} this hour`,
  atMost: (amount: string) => `${amount} at the peak`,
  byMinute: (title: string) => `${title}, minute by minute`,
  plots: {
    viewers: { title: "Viewers", hint: "Pages and players, by the quality they get." },
    first_frame: { title: "First picture", hint: "From opening a live view to seeing it." },
    glass_to_glass: {
      title: "Picture delay",
      hint: "From capture to the viewer's screen, estimated.",
    },
    input_round_trip: {
      title: "Input round trip",
      hint: "From a click or key to word that it was handled.",
    },
    stalls: { title: "Stalls", hint: "Times that a picture stood still for 6 seconds." },
    loss: { title: "Packet loss", hint: "Video that never arrived, even when sent again." },
    backlog: { title: "Encoder backlog", hint: "Frames waiting to leave the busiest computer." },
    take_overs: { title: "Take-overs", hint: "Times that a person was given control." },
    audit_lag: { title: "Audit lag", hint: "From an event to its row in the audit trail." },
    recording_failures: {
      title: "Recording failures",
      hint: "Recordings that did not start, or were cut off.",
    },
  },
};
