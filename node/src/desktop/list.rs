//! An entry in the owner's list of programs.

use std::path::{Path, PathBuf};

const MAX_APPS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct App {
    /// The program's file name, by which agents and the menu know it.
    pub name: String,
    program: PathBuf,
    pub args: Vec<String>,
}

impl App {
    /// Each line is a name on `PATH` or an absolute path, and then any arguments.
    pub fn list(lines: &[impl AsRef<str>]) -> Option<Vec<Self>> {
        let apps: Vec<_> =
            lines.iter().map(|it| Self::parse(it.as_ref())).collect::<Option<_>>()?;
        let is_first = |(at, app): (_, &Self)| apps[..at].iter().all(|it| it.name != app.name);
        (apps.len() <= MAX_APPS && apps.iter().enumerate().all(is_first)).then_some(apps)
    }

    fn parse(line: &str) -> Option<Self> {
        // No shell reads the line, so a quote would not do what its writer meant.
        if line.contains(['"', '\'']) {
            return None;
        }
        let mut words = line.split_whitespace();
        let program = PathBuf::from(words.next()?);
        let name = program.file_name()?.to_str()?.to_owned();
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|it| it.is_alphanumeric() || "._+-".contains(it));
        let is_placed = program.has_root() || program == Path::new(&name);
        (is_plain && is_placed).then(|| Self {
            name,
            program,
            args: words.map(Into::into).collect(),
        })
    }

    /// Where it is installed.
    pub fn find(&self) -> Option<PathBuf> {
        crate::browser::locate(&self.program)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_takes_programs_with_arguments_and_nothing_that_needs_a_shell() {
        let apps =
            App::list(&[" mousepad ", "/opt/office/soffice\t--writer  --norestore"]).unwrap();
        assert_eq!([&apps[0].name, &apps[1].name], ["mousepad", "soffice"]);
        assert_eq!(apps[1].args, ["--writer", "--norestore"]);
        for bad in ["", "--writer", "./edit", "bin/edit", "/", "edit 'a b'", "a;b", "<a>", "A=1 b"]
        {
            assert_eq!(App::list(&[bad]), None, "{bad}");
        }
        assert_eq!(App::list(&["edit", "/usr/bin/edit -n"]), None);
        assert_eq!(App::list(&Vec::from_iter((0..=MAX_APPS).map(|n| format!("a{n}")))), None);
    }
}
