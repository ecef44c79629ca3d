// Every string that a person sees or hears, in their language.

import { chooseLanguage, type Language, rememberedLanguage } from "./language.ts";
import * as de from "./messages/de/index.ts";
import * as en from "./messages/en/index.ts";

/** A heading, and what to do about it. */
export interface Explanation {
  title: string;
  body?: string;
}

const CATALOGUES: Record<Language, typeof en> = { en, de };

export const locale: Language =
  typeof document === "undefined"
    ? "en"
    : chooseLanguage(rememberedLanguage(), navigator.languages);

const { common, ...features } = CATALOGUES[locale];

export const text = { ...common, ...features };

/** Dates are written as the viewer's region writes them, if that is in the page's language. */
export const dateLocale: string =
  globalThis.navigator?.languages?.find(
    (tag) => tag.startsWith(`${locale}-`) && !tag.includes("@"),
  ) ?? locale;

if (typeof document !== "undefined") document.documentElement.lang = locale;
