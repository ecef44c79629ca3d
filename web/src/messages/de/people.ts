import type * as english from "../en/index.ts";

export const people: typeof english.people = {
  title: "Personen",
  hint: "Wer zusehen und übernehmen darf, bestimmen die Richtlinien des jeweiligen Computers.",
  notYours: {
    title: "Inhaber und Admins verwalten die Personen",
    body: "Bitten Sie einen von ihnen, jemanden einzuladen.",
  },
  you: "Sie",
  noEmail: "Keine E-Mail-Adresse",
  actionsFor: (name) => `Aktionen für ${name}`,
  role: "Rolle",
  roleHints: {
    owner: "Verwaltet alles, auch andere Inhaber.",
    admin: "Verwaltet Computer und Agenten, lädt Mitglieder ein und entfernt sie.",
    member: "Sieht zu und übernimmt, wo die Richtlinien eines Computers es erlauben.",
  },
  changeRole: "Rolle ändern",
  roleOf: (name) => `Rolle von ${name} ändern`,
  invite: "Einladen",
  inviteTitle: "Jemanden einladen",
  inviteEmail: "E-Mail-Adresse (optional)",
  inviteEmailHint: "Mit einer Adresse legt der Link nur für diese ein Konto an.",
  makeLink: "Link erstellen",
  link: "Link",
  linkHint: (until) =>
    `Verschicken Sie ihn selbst. Er gilt einmal, bis ${until}, und wird nicht noch einmal gezeigt.`,
  invitations: "Offene Einladungen",
  anyone: "Jede Person mit dem Link",
  until: (until) => `Bis ${until}`,
  withdraw: "Zurückziehen",
  withdrawFor: (whom) => `Zurückziehen: ${whom}`,
  resetLink: "Link zum Zurücksetzen erstellen",
  resetTitle: (name) => `Link zum Zurücksetzen für ${name}`,
  resetBody: "Wer ihn öffnet, legt die Anmeldung für dieses Konto neu fest.",
  remove: "Entfernen",
  removeTitle: (name) => `${name} entfernen?`,
  removeBody:
    "Die Person verliert jede Steuerung, ihre Live-Ansichten enden und ihre Tokens verfallen. Ihre Computer gehen an einen Inhaber über. Das Aktivitätsprotokoll bleibt erhalten.",
  organization: "Organisation",
  organizationName: "Name",
};
