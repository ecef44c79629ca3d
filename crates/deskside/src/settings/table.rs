//! Every setting, with what it takes and what it is for.

use deskside_protocol::Limits;
use deskside_protocol::limits::Limit;
use toml::Value;

use super::{Settings, parse};

#[derive(Clone, Copy)]
pub enum Setting {
    General(&'static General),
    /// A number, which is clamped to its range.
    Limit(&'static Limit),
}

pub struct General {
    pub name: &'static str,
    /// Completes "it must be …".
    pub allowed: &'static str,
    /// `None` if the value is not allowed.
    pub set: fn(&mut Settings, &Value) -> Option<()>,
    /// The default, as the reference shows it. A value is in backticks.
    #[cfg(test)]
    pub default: &'static str,
    #[cfg(test)]
    pub doc: &'static str,
}

impl Setting {
    pub fn all() -> impl Iterator<Item = Self> {
        GENERAL.iter().map(Self::General).chain(Limits::ALL.iter().map(Self::Limit))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::General(general) => general.name,
            Self::Limit(limit) => limit.name,
        }
    }
}

macro_rules! general {
    ($(#[doc = $doc:literal] $name:ident => $($field:ident).+, $kind:ident, $default:literal;)*) => {
        pub const GENERAL: &[General] = &[$(General {
            name: stringify!($name),
            allowed: allowed!($kind),
            set: |settings, value| {
                settings.$($field).+ = parse::$kind(value)?.into();
                Some(())
            },
            #[cfg(test)]
            default: $default,
            #[cfg(test)]
            doc: $doc.trim_ascii(),
        },)*];
    };
}

/// What each function of [`parse`] takes, in words.
#[rustfmt::skip]
macro_rules! allowed {
    (address) => { "an IP address and a port, such as `127.0.0.1:7420` or `[::]:7420`" };
    (hosts) => { "a list of up to 8 IP addresses with no ports, such as `203.0.113.7,2001:db8::7`" };
    (networks) => { "a list of up to 64 IP addresses or networks other than `/0`, such as `127.0.0.1,10.0.0.0/8`" };
    (directory) => { "an https address, such as `https://acme-v02.api.letsencrypt.org/directory`" };
    (email) => { "an email address" };
    (origin) => { "an http or https address with no path, such as `https://desk.example.com`" };
    (origins) => { "a list of http or https addresses with no path, such as `[\"https://player.example.com\"]`, or `*` for all" };
    (turn_urls) => { "up to 8 TURN addresses, such as `[\"turn:turn.example.com:3478\", \"turns:turn.example.com:443?transport=tcp\"]`" };
    (secret) => { "text of at least 16 characters on one line" };
    (key) => { "64 hexadecimal digits, such as `openssl rand -hex 32` prints" };
    (database) => { "a `postgres://` address, such as `postgres://deskside:password@db.example.com/deskside`, with any `#`, `/` or `?` in the password percent-encoded" };
    (bucket) => { "a bucket's name, with a prefix for its keys if you like, such as `deskside` or `shared/deskside`" };
    (word) => { "ASCII text with no spaces" };
    (region) => { "a region's name, such as `eu-central-1`" };
    (cloud) => { "`settings` or `cloud`" };
    (seconds) => { "a number of seconds from 1 to 3600" };
    (issuer) => { "an https address, or an http one on this machine, such as `https://id.example.com/realms/team`" };
    (endpoint) => { "an http or https address with no user name or password, such as `http://127.0.0.1:8080/v1`" };
    (model_api) => { "`openai` or `anthropic`" };
    (price) => { "a number of US dollars, such as `0.25`" };
    (line) => { "text on one line" };
    (path) => { "a path" };
    (name) => { "text of 1 to 80 characters on one line" };
    (proxy) => { "a proxy's address with no user name or password, such as `http://proxy:3128` or `socks5://proxy:1080`" };
    (locale) => { "a language tag, such as `de-DE`" };
    (time_zone) => { "an IANA time zone, such as `Europe/Berlin`" };
    (switches) => { "a list of switches that each start with `-`, such as `[\"--force-dark-mode\"]`" };
    (apps) => { "a list of up to 32 different programs, each a name or an absolute path and then any arguments, with no quotes, such as `[\"mousepad\", \"soffice --writer\"]`" };
    (yes_no) => { "`true` or `false`" };
    (scope) => { "`node` or `agent`" };
    (screen) => { "`browser`, `desktop`, `machine` or `own-browser`" };
    (sandbox) => { "`auto`, `landlock` or `off`" };
    (places) => { "a list of absolute paths other than `/`, such as `[\"/srv/tools\"]`" };
    (while_paused) => { "`fail` or `wait`" };
    (token) => { "at least 16 ASCII characters with no spaces, such as `openssl rand -hex 32` prints" };
    (level) => { "`error`, `warn`, `info`, `debug` or `trace`" };
    (log_format) => { "`text` or `json`" };
}

general! {
    /// Where the pages, the API and CDP are served, over TCP. Port 0 picks a free one.
    listen => listen, address, "`127.0.0.1:7420`";
    /// Where video is served, over UDP and TCP. It may share the port of `listen`.
    media_listen => media_listen, address, "as `listen`";
    /// Addresses that a NAT maps to this machine, keeping the port of `media_listen`.
    public_addresses => public_addresses, hosts, "`[]`";
    /// The address in links, when people reach the server by a name or through a proxy.
    public_url => public_url, origin, "from `listen`";
    /// The sites whose pages may use WHIP and WHEP with a token.
    cors_origins => cors_origins, origins, "`*`";
    /// A [TURN server](networks.md#turn) of yours, for viewers who cannot reach the media port.
    turn_urls => turn.urls, turn_urls, "`[]`";
    /// The secret that the TURN server checks credentials with.
    turn_secret => turn.secret, secret, "none";
    /// The [reverse proxies](production.md#behind-a-proxy) that are believed about a client's address and scheme.
    trusted_proxies => front.trusted_proxies, networks, "`[]`";
    /// A PEM file with the [certificate chain](production.md#a-certificate-in-files) to serve HTTPS with. It is read again when it changes.
    tls_certificate => front.tls.certificate, path, "none";
    /// A PEM file with that certificate's key.
    tls_key => front.tls.key, path, "none";
    /// An [ACME authority](production.md#a-certificate-by-acme) to get a certificate for `public_url` from. Setting it accepts that authority's terms.
    acme_directory => front.tls.acme_directory, directory, "none";
    /// Where that authority may write to you.
    acme_email => front.tls.acme_email, email, "none";
    /// An [OpenID Connect provider](people.md#openid-connect) that people may sign in with.
    oidc_issuer => sign_in.oidc.issuer, issuer, "none";
    /// The id under which that provider knows this server.
    oidc_client_id => sign_in.oidc.client_id, line, "none";
    /// The secret that goes with that id. A public client has none.
    oidc_client_secret => sign_in.oidc.client_secret, line, "none";
    /// What the sign-in page calls that provider.
    oidc_name => sign_in.oidc.name, name, "the issuer's host";
    /// The endpoint of a [model that words draft Skills](drafting.md#a-model). Without one, rules do.
    model_url => model.url, endpoint, "none";
    /// The model to ask for there.
    model_name => model.name, name, "none";
    /// The API that it speaks.
    model_api => model.api, model_api, "`openai`";
    /// Its key, if it needs one.
    model_key => model.key, line, "none";
    /// What a million tokens sent to it cost, for the Runs list.
    model_input_price => model.input_price, price, "none";
    /// What a million tokens from it cost.
    model_output_price => model.output_price, price, "none";
    /// A PostgreSQL database to keep everything in, but for recordings and frames.
    database_url => database_url, database, "SQLite, in the data folder";
    /// Where the other [replicas](replicas.md) reach this one. Keep it on a private network.
    replica_listen => replica_listen, address, "any free port at the address of `listen`";
    /// A bucket on an [S3-compatible store](storage.md#an-object-store), for recordings and frames.
    s3_bucket => s3.bucket, bucket, "files in the data folder";
    /// Where that store is.
    s3_endpoint => s3.endpoint, endpoint, "Amazon's, for the region";
    /// The bucket's region.
    s3_region => s3.region, region, "us-east-1";
    /// The id of the key for that bucket.
    s3_access_key_id => s3.access_key_id, word, "none";
    /// The key itself.
    s3_secret_access_key => s3.secret_access_key, line, "none";
    /// With `cloud`, the key comes from `AWS_*` variables or the cloud's metadata service instead.
    s3_credentials => s3.cloud_credentials, cloud, "`settings`";
    /// The key that encrypts [saved logins](vault.md#the-key), for servers that share a database.
    vault_key => vault_key, key, "a file in the data folder";
    /// How long an approval [arms](journal.md#arming) a class of action.
    arming_seconds => arming_seconds, seconds, "`300`";
    /// The folder for the database, the tokens, and each agent's profile and files.
    data => data, path, "[by system](operating.md#the-data-folder)";
    /// The first words of the watermark.
    brand => brand, name, "`DESKSIDE`";
    /// The owner's name.
    owner_name => owner_name, name, "`Owner`";
    /// The agent's name.
    agent_name => agent_name, name, "`Agent`";
    /// The [screen](agents.md#its-screen) that `up` gives its agent at each start.
    screen => screen, screen, "the one that it has, at first `browser`";
    /// The node's name.
    node_name => node_name, name, "the host's name";
    /// The Chromium, Chrome or Edge that agents use. A bare name is looked up on `PATH`.
    browser => browser.program, path, "the first one found";
    /// The proxy for the agent's browser.
    proxy => browser.proxy, proxy, "the system's";
    /// The language of the agent's browser.
    locale => browser.locale, locale, "the system's";
    /// The time zone of the agent's browser.
    time_zone => browser.time_zone, time_zone, "the system's";
    /// More arguments for the agent's browser.
    browser_args => browser.args, switches, "`[]`";
    /// The shell of the [terminal](terminal.md). With `off` this computer has no terminal.
    shell => shell, path, "bash, or else sh";
    /// The programs that an agent, or a person in control, may start on a [desktop](desktop.md#programs).
    desktop_apps => desktop_apps, apps, "`[\"mousepad\"]`";
    /// Whether agents may be given [this machine's own screen](own-screen.md).
    own_screen => own_screen, yes_no, "`false`";
    /// Whether agents may be given tabs in [your own browser](own-browser.md).
    own_browser => browser.own, yes_no, "`false`";
    /// That browser's user data folder.
    own_browser_data => browser.own_data, path, "Chrome's, Edge's or Chromium's";
    /// What [confines](isolation.md) agents' browsers and shells.
    sandbox => sandbox.mode, sandbox, "`auto`";
    /// What they may read besides the system's folders.
    sandbox_readable => sandbox.readable, places, "`[]`";
    /// What they may not read within those.
    sandbox_hidden => sandbox.hidden, places, "`[]`";
    /// The folders within which an admin may choose a [container's workspace](containers.md#the-workspace).
    workspace_folders => sandbox.workspaces, places, "`[]`";
    /// Cisco's OpenH264 library, to encode with in place of the one built in.
    openh264_library => openh264_library, path, "built in";
    /// Whether `sessions_per_node` and the rule of one controller apply to a whole node, or to [each agent on it](taking-over.md#many-agents-on-one-node).
    scope => limits.scope, scope, "`node`";
    /// Whether an agent's commands fail while a person has control, or wait for the hand-back.
    while_paused => while_paused, while_paused, "`fail`";
    /// A token with which [Prometheus](monitoring.md) reads `/metrics`, and nothing else.
    metrics_token => metrics_token, token, "none";
    /// How much Deskside logs.
    log_level => log_level, level, "`info`";
    /// The form of each log line.
    log_format => log_format, log_format, "`text`";
}
