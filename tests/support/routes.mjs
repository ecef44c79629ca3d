import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { launchChromium, playwrightAgent } from "./browsers.mjs";
import { takeOver } from "./control.mjs";
import { up } from "./deskside.mjs";
import { daemon } from "./namespace.mjs";
import { button, forbidErrors, sees } from "./page.mjs";
import { FIRST, SECOND, THIRD } from "./scene.mjs";
import { temporaryFolder } from "./scope.mjs";
import { card } from "./site.mjs";
import { signIn, watch } from "./viewer.mjs";

export const PAGE = `${card(FIRST)}<script>
  onclick = () => paint(${JSON.stringify(SECOND)});
  onkeydown = ({ key }) => paint(key === "a" ? ${JSON.stringify(THIRD)} : ${JSON.stringify(FIRST)});
</script>`;

/**
 * Deskside with a page that `drives` can work, and a Chromium with no flags. `open` watches it in
 * a new browser context, at `origin` if one is given.
 */
export async function remoteScene(scope, options) {
  const [desk, chromium] = await Promise.all([
    up(scope, { listen: "0.0.0.0:7420", ...options }),
    launchChromium(scope, { webrtcFlags: false }),
  ]);
  const agent = await playwrightAgent(scope, desk);
  await agent.page.setContent(PAGE);
  await agent.browser.close();
  async function open(scope, url = desk.url) {
    const context = await signIn(scope, chromium, { ...desk, url }, { ignoreHTTPSErrors: true });
    return watch(forbidErrors(scope, context), desk, desk.agent.watch_url.replace(desk.url, url));
  }
  return { desk, open };
}

/** Clicks and types in the page of `remoteScene`, sees each take effect, and leaves it as it was. */
export async function drives(viewer, person) {
  await viewer.shows(FIRST);
  person ??= await takeOver(viewer);
  await person.click(0.7, 0.2);
  await viewer.shows(SECOND);
  await person.keyboard.press("a");
  await viewer.shows(THIRD);
  await person.keyboard.press("b");
  await viewer.shows(FIRST);
  await person.giveBack();
}

/** Opens the connection's details, and waits until they name `route`. */
export async function details({ page }, route) {
  await page.getByRole("button", { name: "More" }).click();
  await page.getByRole("menuitem", { name: "Connection details" }).click();
  const panel = page.getByRole("region", { name: "Connection", exact: true });
  await button(panel, "Close").waitFor();
  await sees(panel, route);
  return panel;
}

/** Runs coturn at port 3478 of `host`. It relays only to that host. */
export async function coturn(scope, { address, prefix }, secret) {
  const folder = await temporaryFolder(scope);
  const flags = `-n --no-cli --no-tls --no-dtls --use-auth-secret --static-auth-secret=${secret}
    --realm=deskside.test --listening-ip=${address} --relay-ip=${address} --relay-threads=1
    --denied-peer-ip=0.0.0.0-255.255.255.255 --allowed-peer-ip=${address} --log-file=stdout`;
  const files = [`--pidfile=${join(folder, "pid")}`, `--db=${join(folder, "db")}`];
  await daemon(scope, prefix, 3478, ["turnserver", ...flags.split(/\s+/), ...files]);
}

/** Runs nginx on `host`, passing HTTP on 8080 and HTTPS on 8443 to Deskside's 7420. */
export async function nginx(scope, { prefix }) {
  const folder = await temporaryFolder(scope);
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test";
  execFileSync("openssl", `${request} -keyout key -out certificate`.split(" "), {
    cwd: folder,
    stdio: "pipe",
  });
  const http = `server {
    listen 8443 ssl;
    listen 8080;
    ssl_certificate ${join(folder, "certificate")};
    ssl_certificate_key ${join(folder, "key")};
    ${proxyTo("127.0.0.1:7420")}
  }`;
  await runNginx(scope, prefix, 8080, http);
}

export const proxyTo = (upstream) => `location / {
  proxy_pass http://${upstream};
  proxy_http_version 1.1;
  proxy_set_header Host $http_host;
  proxy_set_header Upgrade $http_upgrade;
  proxy_set_header Connection $http_connection;
}`;

/** Runs nginx with `http` as that block's content, and waits until it listens on `port`. */
export async function runNginx(scope, prefix, port, http) {
  const folder = await temporaryFolder(scope);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const config = join(folder, "nginx.conf");
  await writeFile(
    config,
    `daemon off; master_process off; user root; pid pid; error_log stderr; events {}
    http {
      access_log off;
      ${temporary.map((name) => `${name}_temp_path ${name};`).join(" ")}
      ${http}
    }`,
  );
  await daemon(scope, prefix, port, ["nginx", "-e", "stderr", "-p", folder, "-c", config]);
}
