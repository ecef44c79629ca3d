use super::{Platform, folder, under};

pub const PLATFORM: Platform = Platform {
    name: || {
        let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
        distribution(&release).unwrap_or("Linux").into()
    },
    browsers: || BROWSERS.iter().map(Into::into).collect(),
    own_browsers: || {
        let config = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")));
        under(&[config], &["google-chrome", "microsoft-edge", "chromium"])
    },
    data_folder: || {
        folder("XDG_DATA_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/share")))
    },
};

const BROWSERS: &[&str] = &[
    "/usr/bin/chromium",
    "/usr/bin/chromium-browser",
    "/opt/google/chrome/chrome",
    "/opt/microsoft/msedge/msedge",
    "/snap/bin/chromium",
];

fn distribution(release: &str) -> Option<&str> {
    let name = release.lines().find_map(|line| line.strip_prefix("NAME="))?;
    let name = name.trim().trim_matches(['"', '\'']).trim_end_matches(" GNU/Linux");
    Some(name).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distribution_goes_by_its_short_name() {
        let debian = "PRETTY_NAME=\"Debian GNU/Linux 13\"\nNAME=\"Debian GNU/Linux\"\n";
        assert_eq!(distribution(debian), Some("Debian"));
        assert_eq!(distribution("NAME=NixOS"), Some("NixOS"));
        assert_eq!(distribution("NAME=''"), None);
    }
}
