//! Writes the output that takes a blank xterm.js to a terminal's present state.

use std::fmt::Write;

use avt::{Cell, Color, Pen, Row, Terminal};

/// Older scrollback than fits in this is left out.
const MAX_SCROLLBACK_BYTES: usize = 96 << 10;
/// How avt's dump places the cursor: DECRSPS, which xterm.js does not know.
const CURSOR_STARTS: &str = "\u{90}1$t";
const CURSOR_ENDS: char = '\u{9c}';
const ORIGIN_MODE: u8 = 1;
const ABOUT_TO_WRAP: u8 = 8;

pub fn redraw(terminal: &Terminal, out: &mut String) {
    scrollback(terminal, out);
    redraw_screen(terminal, out);
}

pub fn redraw_screen(terminal: &Terminal, out: &mut String) {
    let dump = terminal.dump();
    let mut rest = dump.as_str();
    while let Some((before, after)) = rest.split_once(CURSOR_STARTS)
        && let Some((cursor, after)) = after.split_once(CURSOR_ENDS)
    {
        out.push_str(before);
        let is_live = !after.contains(CURSOR_ENDS);
        place_cursor(cursor, top_margin(before).unwrap_or(1), is_live.then_some(terminal), out);
        rest = after;
    }
    out.push_str(rest);
}

fn scrollback(terminal: &Terminal, out: &mut String) {
    let height = terminal.size().1;
    let rows: Vec<_> = terminal.primary_screen().all_rows().collect();
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for row in rows.into_iter().rev().skip(height) {
        let line = line_of(row, lines.is_empty());
        bytes += line.len();
        if bytes > MAX_SCROLLBACK_BYTES {
            break;
        }
        lines.push(line);
    }
    if !lines.is_empty() {
        out.extend(lines.into_iter().rev());
        // Scrolls the last of them off the screen.
        out.push_str(&"\n".repeat(height - 1));
        out.push_str("\x1b[H");
    }
}

fn line_of(row: &Row, is_last: bool) -> String {
    let wraps = row.wraps_to_next() && !is_last;
    let shows = |cell: &Cell| wraps || cell.char() != ' ' || !cell.pen().is_default();
    let used = row.cells().iter().rposition(shows).map_or(0, |last| last + 1);
    let mut line = String::new();
    for run in row.cells()[..used].chunk_by(|a, b| a.pen() == b.pen()) {
        print(run, &mut line);
    }
    if !wraps {
        line.push_str("\r\n");
    }
    line
}

/// Prints cells that share a pen, and leaves the default pen.
fn print(run: &[Cell], out: &mut String) {
    let pen = run.first().map(Cell::pen).filter(|pen| !pen.is_default());
    if let Some(pen) = pen {
        take_pen(pen, out);
    }
    out.extend(run.iter().filter(|cell| cell.width() > 0).map(Cell::char));
    if pen.is_some() {
        out.push_str("\x1b[m");
    }
}

fn take_pen(pen: &Pen, out: &mut String) {
    out.push_str("\x1b[0");
    let styles = [
        (pen.is_bold(), ";1"),
        (pen.is_faint(), ";2"),
        (pen.is_italic(), ";3"),
        (pen.is_underline(), ";4"),
        (pen.is_blink(), ";5"),
        (pen.is_inverse(), ";7"),
        (pen.is_strikethrough(), ";9"),
    ];
    out.extend(styles.into_iter().filter_map(|(is_on, code)| is_on.then_some(code)));
    for (colour, code) in [(pen.foreground(), 38), (pen.background(), 48)] {
        let _ = match colour {
            Some(Color::Indexed(index)) => write!(out, ";{code};5;{index}"),
            Some(Color::RGB(rgb)) => write!(out, ";{code};2;{};{};{}", rgb.r, rgb.g, rgb.b),
            None => Ok(()),
        };
    }
    out.push('m');
}

/// The dump sets the margins, if it does, just before it places the cursor for the last time.
fn top_margin(before: &str) -> Option<usize> {
    let parameters = before.strip_suffix('r')?.rsplit(['[', '\u{9b}']).next()?;
    parameters.split_once(';')?.0.parse().ok()
}

/// `live` is given for the cursor itself, and not for a saved one.
fn place_cursor(cursor: &str, top: usize, live: Option<&Terminal>, out: &mut String) -> Option<()> {
    let mut fields = cursor.split(';');
    let row: usize = fields.next()?.parse().ok()?;
    let col: usize = fields.next()?.parse().ok()?;
    let flags = fields.nth(3)?.bytes().next()?;
    let (mode, top) = if flags & ORIGIN_MODE == 0 { ('l', 1) } else { ('h', top) };
    write!(out, "\x1b[?6{mode}\x1b[{};{col}H", (row + 1).saturating_sub(top)).ok()?;
    // Only printing in the last column leaves a cursor about to wrap.
    let cells = live.filter(|_| flags & ABOUT_TO_WRAP != 0)?.screen().row(row - 1)?.cells();
    let last = cells.iter().rposition(|cell| cell.width() > 0)?;
    write!(out, "\x1b[m\x1b[{}G", last + 1).ok()?;
    print(&cells[last..], out);
    Some(())
}
