use super::*;

fn with_environment(variables: &[(&str, &str)]) -> Sources {
    let environment = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
    Sources { environment, ..Sources::default() }
}

fn load_with_file(contents: impl AsRef<[u8]>, sources: Sources) -> Result<Loaded, Vec<String>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    load(Sources { file: Some(file.path().into()), ..sources })
}

fn load_file(contents: impl AsRef<[u8]>) -> Result<Loaded, Vec<String>> {
    load_with_file(contents, Sources::default())
}

#[track_caller]
fn assert_says(messages: &[String], parts: &[&str]) {
    let [message] = messages else { panic!("expected one message: {messages:?}") };
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn flags_win_over_the_environment_and_that_over_the_file() {
    let mut sources =
        with_environment(&[("DESKSIDE_LISTEN", "127.0.0.1:2"), ("DESKSIDE_SHARP_FPS", "20")]);
    sources.flags.push(("listen", "localhost:3".into()));
    let file = "listen = '127.0.0.1:1'\nsharp_fps = 10\nbrand = 'ACME'";
    let Loaded { settings, warnings } = load_with_file(file, sources).unwrap();
    assert_eq!(settings.listen.to_string(), "127.0.0.1:3");
    assert_eq!((settings.limits.sharp_fps, settings.brand.as_str()), (20, "ACME"));
    assert_eq!(warnings, [""; 0]);
}

#[test]
fn a_turn_server_needs_addresses_that_a_browser_takes_and_a_secret() {
    let secret = ("DESKSIDE_TURN_SECRET", "sixteen letters!");
    let with = |urls| load(with_environment(&[("DESKSIDE_TURN_URLS", urls), secret]));
    let settings = with("turn:a.test,turns:[2001:db8::1]:443?transport=tcp").unwrap().settings;
    assert_eq!(settings.turn.urls.len(), 2);
    assert!(!format!("{settings:?}").contains(secret.1));
    for wrong in ["a.test", "stun:a.test", "turn://a.test", "turn:u@a.test", "turn:a?x", "turn:a:"]
    {
        assert_says(&with(wrong).unwrap_err(), &["TURN_URLS must be"]);
    }
    assert_says(&load(with_environment(&[secret])).unwrap_err(), &["set both"]);
}

#[test]
fn public_addresses_are_a_list_of_addresses_that_a_viewer_could_dial() {
    let with = |list| load(with_environment(&[("DESKSIDE_PUBLIC_ADDRESSES", list)]));
    let in_file = load_file("public_addresses = ['203.0.113.7', '2001:db8::7']");
    for loaded in [with("::ffff:203.0.113.7, 2001:db8::7"), in_file] {
        let addresses = loaded.unwrap().settings.public_addresses;
        assert_eq!(format!("{addresses:?}"), "[203.0.113.7, 2001:db8::7]");
    }
    for wrong in ["desk.test", "203.0.113.7:7420", "0.0.0.0", "224.0.0.1"] {
        assert_says(&with(wrong).unwrap_err(), &["PUBLIC_ADDRESSES must be"]);
    }
    assert_says(&with("203.0.113.7, desk.test").unwrap_err(), &["its entry 2 is not"]);
}

#[test]
fn the_file_can_be_named_in_the_environment() {
    let errors = load(with_environment(&[("DESKSIDE_CONFIG", "absent.toml")])).unwrap_err();
    assert_says(&errors, &["cannot read the settings file absent.toml"]);
}

#[test]
fn a_file_reads_the_same_with_a_byte_order_mark_crlf_or_utf16() {
    let clean =
        "# Büro\nagent_name = \"Zoë\"\nbrowser_args = [\n  \"--a=b c\",\n]\nsharp_fps = 9\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let saved: [Vec<u8>; 4] =
        [clean.into(), windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for bytes in saved {
        let Settings { agent_name, browser, limits, .. } = load_file(bytes).unwrap().settings;
        assert_eq!((agent_name.as_str(), limits.sharp_fps), ("Zoë", 9));
        assert_eq!(browser.args, ["--a=b c"]);
    }
    assert_says(&load_file(b"agent_name = \"Zo\xeb\"").unwrap_err(), &["save it as UTF-8"]);
}

#[test]
fn a_mistyped_name_gets_a_suggestion() {
    for (typed, meant) in
        [("lisen", "listen"), ("Sharp-FPS", "sharp_fps"), ("timezone", "time_zone")]
    {
        let errors = load_file(format!("{typed} = 1")).unwrap_err();
        assert_says(&errors, &[typed, &format!("Did you mean `{meant}`?")]);
    }
    let errors = load(with_environment(&[("DESKSIDE_SHARP_FSP", "1")])).unwrap_err();
    assert_says(&errors, &["DESKSIDE_SHARP_FSP", "Did you mean DESKSIDE_SHARP_FPS?"]);
    assert_says(&load_file("[server]\nsharp_fps = 1").unwrap_err(), &["`server`", "top-level"]);
}

#[test]
fn variables_that_are_empty_or_meant_for_others_do_not_stop_the_start() {
    let loaded = load(with_environment(&[
        ("DESKSIDE_TEST_POSTGRES", "postgres://"),
        ("DESKSIDE_LOAD_TOKEN", "token"),
        ("DESKSIDE_SERVICE_HOST", "deskside"),
        ("DESKSIDE_LISTEN", ""),
        ("PATH", "/bin"),
    ]));
    assert_says(&loaded.unwrap().warnings, &["DESKSIDE_SERVICE_HOST", "ignored"]);
}

#[test]
fn a_bad_value_names_the_setting_and_what_it_takes_but_not_the_value() {
    for (line, allowed) in [
        ("listen = 8080", "an IP address and a port"),
        ("public_url = 'https://example.com/hunter2'", "with no path"),
        ("proxy = 'http://me:hunter2@proxy:3128'", "no user name or password"),
        ("locale = 'German'", "a language tag"),
        ("time_zone = 'Europe/Atlantis'", "an IANA time zone"),
        ("browser_args = ['hunter2']", "a list of switches"),
        ("agent_name = ' '", "1 to 80 characters"),
        ("log_format = 'xml'", "`text` or `json`"),
        ("while_paused = 'queue'", "`fail` or `wait`"),
        ("sharp_fps = 7.5", "a whole number from 1 to 60"),
    ] {
        let errors = load_file(line).unwrap_err();
        assert_says(&errors, &[line.split(' ').next().unwrap(), allowed]);
        assert!(!errors[0].contains("hunter2"));
    }
}

#[test]
fn every_mistake_is_reported_at_once() {
    assert_eq!(load_file("lisen = 1\nsharp_fps = 'fast'").unwrap_err().len(), 2);
}

#[test]
fn broken_toml_is_placed_by_line_and_not_quoted() {
    let errors = load_file("sharp_fps = 1\r\n\r\nproxy = hunter2").unwrap_err();
    assert_says(&errors, &["line 3"]);
    assert!(!errors[0].contains("hunter2"));
}

#[test]
fn characters_that_only_look_right_are_named() {
    for (line, cause) in [
        ("brand\u{a0}= 'A'", "no-break"),
        ("brand = “A”", "curly quotes"),
        (r#"data = "C:\Users\ada""#, "single quotes"),
    ] {
        assert_says(&load_file(format!("sharp_fps = 1\n{line}")).unwrap_err(), &["line 2", cause]);
    }
}

#[test]
fn a_number_out_of_range_is_clamped_with_a_warning() {
    for (given, used) in [("0", 1), ("-3", 1), ("11", 10), ("99999999999999999999", 10)] {
        let loaded = load(with_environment(&[("DESKSIDE_SESSIONS_PER_NODE", given)])).unwrap();
        assert_eq!(loaded.settings.limits.sessions_per_node, used);
        assert_says(&loaded.warnings, &["from 1 to 10", &format!("using {used}")]);
    }
}

#[test]
fn browser_settings_are_taken_in_their_common_spellings() {
    for args in ["--a --b=c", r#"["--a", "--b=c"]"#] {
        let sources = with_environment(&[
            ("DESKSIDE_BROWSER_ARGS", args),
            ("DESKSIDE_LOCALE", "de_DE.UTF-8"),
            ("DESKSIDE_TIME_ZONE", "europe/berlin"),
        ]);
        let browser = load(sources).unwrap().settings.browser;
        assert_eq!(browser.args, ["--a", "--b=c"]);
        assert_eq!(browser.locale.as_deref(), Some("de-DE"));
        assert_eq!(browser.time_zone.as_deref(), Some("Europe/Berlin"));
    }
}
