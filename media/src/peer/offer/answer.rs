//! Changes to str0m's answers that browsers need.

use super::value;

/// Accepts, as inactive, a declined audio section that leads the offer's bundle. With `max-bundle`
/// it owns the only transport, which Chromium closes if the section is declined.
pub fn with_leading_audio(offer: &str, answer: &str) -> Option<String> {
    const BUNDLE: &str = "a=group:BUNDLE ";
    const TRANSPORT: [&str; 4] = ["a=ice-", "a=fingerprint:", "a=setup:", "a=candidate:"];
    let audio = offer.split("\nm=").nth(1)?;
    let mut words = value(audio, "audio ")?.split(' ');
    let (port, protocol, format) = (words.next()?, words.next()?, words.next()?);
    let mid = value(audio, "a=mid:")?;
    let mut sections: Vec<String> = answer.trim_end().split("\r\nm=").map(String::from).collect();
    let declined = sections.get(1).filter(|section| section.starts_with("audio 0 "))?;
    if port == "0" || value(offer, BUNDLE)?.split(' ').next() != Some(mid) {
        return None;
    }
    let mut lines = vec![
        format!("audio 9 {protocol} {format}"),
        format!("c=IN IP4 0.0.0.0\r\na=mid:{mid}\r\na=inactive\r\na=rtcp-mux"),
    ];
    let codec = format!("a=rtpmap:{format} ");
    lines.extend(value(audio, &codec).map(|name| format!("{codec}{name}")));
    let is_transport = |line: &&str| TRANSPORT.iter().any(|prefix| line.starts_with(prefix));
    lines.extend(declined.lines().filter(is_transport).map(String::from));
    sections[1] = lines.join("\r\n");
    sections[0] = sections[0].replacen(BUNDLE, &format!("{BUNDLE}{mid} "), 1);
    Some(sections.join("\r\nm=") + "\r\n")
}

/// str0m puts the candidates in the first section even if it declined that one, where a browser
/// ignores them. This moves them to the first accepted section.
pub fn with_candidates_in_use(answer: &str) -> String {
    let (candidates, mut lines): (Vec<_>, Vec<_>) = answer.lines().partition(|line| {
        line.starts_with("a=candidate:") || line.starts_with("a=end-of-candidates")
    });
    let is_section = |line: &&str| line.starts_with("m=");
    let accepted = |line: &&str| is_section(line) && line.split(' ').nth(1) != Some("0");
    let Some(start) = lines.iter().position(accepted) else { return answer.to_owned() };
    let end = (start + 1..lines.len()).find(|&at| is_section(&lines[at])).unwrap_or(lines.len());
    lines.splice(end..end, candidates);
    lines.into_iter().flat_map(|line| [line, "\r\n"]).collect()
}
