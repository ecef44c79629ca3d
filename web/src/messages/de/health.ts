import type * as english from "../en/index.ts";

export const health: typeof english.health = {
  title: "Die letzte Stunde",
  hint: "Was die Zuschauenden dieser Organisation erlebt haben, Minute für Minute.",
  since: (time) => `Der Server läuft seit ${time} Uhr und kennt nichts Früheres.`,
  adminsOnly: "Nur Inhaber und Admins sehen diese Zahlen.",
  unmeasured: "Nichts gemessen",
  median: "Median",
  slowest: "95. Perzentil",
  times: (median, slowest) => `Median ${median} · 95 % bis ${slowest}`,
  inAll: (amount) => `${amount} in dieser Stunde`,
  atMost: (amount) => `${amount} in der Spitze`,
  byMinute: (title) => `${title}, Minute für Minute`,
  plots: {
    viewers: { title: "Zuschauende", hint: "Seiten und Player, nach erhaltener Qualität." },
    first_frame: { title: "Erstes Bild", hint: "Vom Öffnen der Live-Ansicht bis zum Bild." },
    glass_to_glass: {
      title: "Bildverzögerung",
      hint: "Von der Aufnahme bis zur Anzeige, geschätzt.",
    },
    input_round_trip: {
      title: "Antwortzeit der Eingabe",
      hint: "Von Klick oder Taste bis zur Bestätigung.",
    },
    stalls: { title: "Stillstände", hint: "Wie oft ein Bild 6 Sekunden stehen blieb." },
    loss: { title: "Paketverlust", hint: "Video, das auch nach erneutem Senden fehlte." },
    backlog: {
      title: "Rückstau im Encoder",
      hint: "Wartende Bilder auf dem am stärksten belasteten Computer.",
    },
    take_overs: { title: "Übernahmen", hint: "Wie oft eine Person die Steuerung bekam." },
    audit_lag: {
      title: "Verzug im Protokoll",
      hint: "Vom Ereignis bis zu seinem Eintrag im Protokoll.",
    },
    recording_failures: {
      title: "Gescheiterte Aufzeichnungen",
      hint: "Aufzeichnungen, die nicht begannen oder abbrachen.",
    },
  },
};
