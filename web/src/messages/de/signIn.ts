import type * as english from "../en/index.ts";

export const signIn: typeof english.signIn = {
  title: "Anmelden",
  heading: "Bei Deskside anmelden",
  help: "Öffnen Sie den Link, den Deskside beim Start ausgegeben hat. Oder fügen Sie ihn oder ein API-Token unten ein.",
  field: "Anmeldelink oder Token",
  expired:
    "Dieser Link wurde schon benutzt oder ist abgelaufen. Fügen Sie stattdessen owner_token aus der Token-Datei ein, die Deskside beim Start genannt hat.",
  refused: "Der Link oder das Token wurde nicht angenommen. Ein Link gilt nur einmal.",
};
