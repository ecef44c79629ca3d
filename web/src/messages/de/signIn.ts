import type * as english from "../en/index.ts";

export const signIn: typeof english.signIn = {
  title: "Anmelden",
  heading: "Bei Deskside anmelden",
  help: "Öffnen Sie den Link, den Deskside beim Start ausgegeben hat. Oder fügen Sie ihn oder ein API-Token unten ein.",
  field: "Anmeldelink oder Token",
  expired:
    "Dieser Link wurde schon benutzt oder ist abgelaufen. Fügen Sie stattdessen owner_token aus tokens.json im Datenordner von Deskside ein.",
  refused: "Der Link oder das Token wurde nicht angenommen. Ein Link gilt nur einmal.",
  name: "Ihr Name",
  email: "E-Mail-Adresse",
  password: "Passwort",
  newPassword: "Neues Passwort",
  passwordRule: (least) => `Mindestens ${least} Zeichen.`,
  wrong: "Die E-Mail-Adresse oder das Passwort ist falsch.",
  forgotten: "Vergessen? Ein Inhaber kann Ihnen einen Link zum Zurücksetzen schicken.",
  useToken: "Stattdessen Link oder Token verwenden",
  usePassword: "Stattdessen Passwort verwenden",
  withProvider: (provider) => `Weiter mit ${provider}`,
  or: "oder",
  join: (organization) => `${organization} beitreten`,
  invitedAs: {
    owner: "Sie sind als Inhaber eingeladen.",
    admin: "Sie sind als Admin eingeladen.",
    member: "Sie sind als Mitglied eingeladen.",
  },
  joinNow: "Beitreten",
  reset: "Wählen Sie, wie Sie sich anmelden",
  resetIn: (organization) => `Für Ihr Konto bei ${organization}.`,
  resetNow: "Speichern und anmelden",
  badLink: "Dieser Link funktioniert nicht",
  toSignIn: "Zur Anmeldung",
  problems: {
    "code-unknown": "Er ist hier nicht bekannt. Prüfen Sie, ob er vollständig kopiert wurde.",
    "code-used": "Er wurde schon benutzt. Melden Sie sich an, oder bitten Sie um einen neuen.",
    "code-expired": "Er ist abgelaufen. Bitten Sie um einen neuen.",
    "code-withdrawn": "Er wurde zurückgezogen oder ersetzt. Bitten Sie um einen neuen.",
    "email-taken": "Ein anderes Konto hat diese E-Mail-Adresse schon.",
    "wrong-password": "Das aktuelle Passwort ist falsch.",
    "last-owner": "Das ist der letzte Inhaber. Machen Sie zuerst jemand anderen zum Inhaber.",
    "rate-limited": "Zu viele Versuche. Warten Sie eine Minute.",
  },
  provider: {
    stale:
      "Die Anmeldung hat zu lange gedauert oder in einem anderen Browser begonnen. Versuchen Sie es erneut.",
    denied: "Der Anbieter hat Sie nicht angemeldet.",
    failed:
      "Die Antwort des Anbieters war nicht verwendbar. Das Protokoll des Servers nennt den Grund.",
    stranger:
      "Mit diesem Konto meldet sich hier niemand an. Bitten Sie um eine Einladung, oder melden Sie sich anders an und verbinden Sie es in den Einstellungen.",
    taken: "Dieses Konto oder seine E-Mail-Adresse gehört hier schon jemandem.",
    "other-email":
      "Diese Einladung gilt für eine andere E-Mail-Adresse, als der Anbieter bestätigt hat.",
    full: "Die Organisation kann keine weiteren Personen aufnehmen.",
  },
};
