import { render, type VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { afterSignIn, tokenIn } from "./addresses.ts";
import { api, problemOf } from "./api.ts";
import logo from "./icon.svg";
import { text } from "./messages.ts";
import "./styles/base.css";
import "./styles/sign-in.css";

const query = new URLSearchParams(location.search);

function SignIn(): VNode {
  const field = useRef<HTMLInputElement>(null);
  const [error, setError] = useState(query.has("link") ? text.signIn.expired : "");

  const submit = async (event: Event) => {
    event.preventDefault();
    setError("");
    try {
      await api.signIn({ token: tokenIn(field.current?.value ?? "") });
      location.replace(afterSignIn(query.get("next"), location.origin));
    } catch (failure) {
      const problem = problemOf(failure);
      const refused = problem?.code === "unauthenticated";
      setError(refused ? text.signIn.refused : (problem?.detail ?? text.unreachable.body));
      field.current?.select();
    }
  };

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src={logo} alt="" width={36} height={36} />
        <h1>{text.signIn.heading}</h1>
        <p class="muted">{text.signIn.help}</p>
        <label for="token">{text.signIn.field}</label>
        <input
          ref={field}
          id="token"
          type="password"
          autocomplete="current-password"
          aria-describedby="error"
          required
        />
        <p id="error" class="danger" role="alert">
          {error}
        </p>
        <button type="submit" class="button primary">
          {text.signIn.title}
        </button>
      </form>
    </main>
  );
}

document.title = text.documentTitle(text.signIn.title);
render(<SignIn />, document.body);
document.querySelector("input")?.focus();
