import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { LANGUAGES, rememberLanguage } from "../language.ts";
import { locale, text } from "../messages.ts";
import { Select } from "./Field.tsx";
import { Alert } from "./Form.tsx";

export function LanguageChoice(): VNode {
  const [refused, setRefused] = useState(false);
  return (
    <div class="language">
      <Select
        unlabelled
        label={text.language}
        options={Object.entries(LANGUAGES)}
        value={locale}
        onPick={(language) => (rememberLanguage(language) ? location.reload() : setRefused(true))}
      />
      <Alert>{refused && text.languageNotKept}</Alert>
    </div>
  );
}
