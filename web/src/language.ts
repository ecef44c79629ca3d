/** Each under its own name for itself, so that its speakers can find it. */
export const LANGUAGES = { en: "English", de: "Deutsch" } as const;

export type Language = keyof typeof LANGUAGES;

const KEY = "deskside.language";

const isKnown = (tag: string | null | undefined): tag is Language =>
  Object.hasOwn(LANGUAGES, tag ?? "");

/** The person's own choice, or else the first of their browser's languages that we have. */
export const chooseLanguage = (chosen: string | null, wanted: readonly string[]): Language =>
  [chosen, ...wanted.map((tag) => tag.toLowerCase().split("-")[0])].find(isKnown) ?? "en";

export function rememberedLanguage(): string | null {
  try {
    return localStorage.getItem(KEY);
  } catch {
    return null;
  }
}

/** False if the browser keeps no site data. */
export function rememberLanguage(language: string): boolean {
  try {
    localStorage.setItem(KEY, language);
    return true;
  } catch {
    return false;
  }
}
