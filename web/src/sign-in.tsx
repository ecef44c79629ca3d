import { render, type VNode } from "preact";
import { explain } from "./api.ts";
import { text } from "./messages.ts";
import { people } from "./people/api.ts";
import { BadLink, Join, SignIn } from "./people/SignIn.tsx";
import "./styles/base.css";
import "./styles/forms.css";
import "./styles/sign-in.css";

async function page(): Promise<VNode> {
  // If the server does not answer, the form's first try says so.
  const ways = await people.ways().catch(() => ({ passwords: true, provider: null }));
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code === null) return <SignIn ways={ways} />;
  return people.offer(code).then(
    (offer) => <Join ways={ways} code={code} offer={offer} />,
    (failure) => <BadLink why={explain(failure)} />,
  );
}

document.title = text.documentTitle(text.signIn.title);
// Pasting a link into this tab changes only the fragment.
addEventListener("hashchange", () => location.reload());
void page().then((view) => render(view, document.body));
