import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { paths } from "../addresses.ts";
import { api } from "../api.ts";
import { usePending } from "../decisions/usePending.ts";
import logo from "../icon.svg";
import { text } from "../messages.ts";
import { Alert } from "./Form.tsx";
import { LanguageChoice } from "./LanguageChoice.tsx";

const PLACES = [
  { href: paths.agents, label: text.fleet, covers: /^\/($|agents\/|tasks\/)/ },
  { href: paths.decisions, label: text.decisions.title, covers: /^\/(decisions|demonstrations)/ },
  { href: paths.runs, label: text.runs.title, covers: /^\/runs/ },
  { href: paths.recordings(), label: text.recordings.title, covers: /^\/recordings/ },
  { href: paths.activity(), label: text.activity, covers: /^\/activity/ },
  { href: paths.settings("account"), label: text.settings.title, covers: /^\/settings\// },
];

export function Masthead(): VNode {
  const [stuck, setStuck] = useState(false);
  const pending = usePending();
  const counted = (href: string) => href === paths.decisions && pending > 0;
  const signOut = () =>
    api.signOut().then(
      () => location.assign(paths.signIn(paths.agents)),
      () => setStuck(true),
    );
  return (
    <header class="masthead">
      <a class="brand" href={paths.agents}>
        <img src={logo} alt="" width={22} height={22} />
        {text.product}
      </a>
      <nav aria-label={text.navigation}>
        {PLACES.map(({ href, label, covers }) => (
          <a
            key={href}
            class="button quiet"
            href={href}
            aria-current={covers.test(location.pathname) ? "page" : undefined}
            aria-description={counted(href) ? text.decisions.waiting(pending) : undefined}
          >
            {label}
            {counted(href) && (
              <span class="count" aria-hidden="true">
                {pending}
              </span>
            )}
          </a>
        ))}
      </nav>
      <Alert>{stuck && text.signOutFailed}</Alert>
      <div class="masthead-end">
        <LanguageChoice />
        <button type="button" class="button quiet" onClick={signOut}>
          {text.signOut}
        </button>
      </div>
    </header>
  );
}
