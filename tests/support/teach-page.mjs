import { takeOver } from "./control.mjs";
import { button } from "./page.mjs";
import { serveSite } from "./site.mjs";
import { until } from "./wait.mjs";

export const teachStrip = (page) => page.getByRole("status", { name: "Your demonstration" });

/**
 * Starts a demonstration on a `Viewer`'s page. It takes control first, unless it is given the
 * `person` who has it. Returns that person, who can now also `finish`.
 */
export async function demonstrate(viewer, desk, intent, person) {
  const { page } = viewer;
  person ??= await takeOver(viewer);
  await button(page, "Teach a task").click();
  await page.getByLabel("What are you about to show?").fill(intent);
  await button(page, "Start recording").click();
  await button(page, "Finish").waitFor();
  const [{ id }] = (await desk.api(`demonstrations?agent_id=${desk.agent.id}`)).items;
  return {
    ...person,
    demonstration: id,
    /** Presses Finish, and returns the demonstration once it has a draft, or has failed to get one. */
    async finish() {
      await button(page, "Finish").click();
      return studied(desk, id);
    },
  };
}

export const studied = (desk, id) =>
  until("the demonstration to be studied", async () => {
    const found = await desk.api(`demonstrations/${id}`);
    return ["drafted", "synthesis-failed"].includes(found.state) && found;
  });

/** Where each control of `invoiceSite` is, in fractions of the page. */
export const INVOICE = { supplier: [0.5, 0.25], password: [0.5, 0.45], save: [0.5, 0.65] };
/** Markup in a label, which must stay text wherever it is shown. */
export const SUPPLIER = "Supplier <img src=x>";

/** A form with a field, a password and a button. `saved` has each supplier that was sent. */
export async function invoiceSite(scope) {
  const saved = [];
  const site = await serveSite(scope, {
    "/": `<!doctype html><title>New invoice</title>
      <style>body{background:#dde8f5;font:24px sans-serif}
        label,button{position:fixed;left:25%;width:50%;height:10%;font:inherit}
        input{position:absolute;inset:0;font:inherit}span{position:absolute;bottom:100%}</style>
      <form action=/saved method=post>
        <label style=top:20%><span>${SUPPLIER.replace("<", "&lt;")}</span><input name=supplier></label>
        <label style=top:40%><span>Password</span><input name=password type=password></label>
        <button style=top:60%>Save</button></form>`,
    "/saved": (request, response) =>
      request.once("data", (body) => {
        saved.push(new URLSearchParams(`${body}`).get("supplier"));
        response.writeHead(200, { "content-type": "text/html" });
        response.end("<!doctype html><title>Saved</title><body style=background:#28aa46><h1>Saved");
      }),
  });
  return { ...site, saved };
}
