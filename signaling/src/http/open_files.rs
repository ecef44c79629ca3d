//! The process's limit on open files, and the share of it that connections get.

/// Not counting WebSockets, which need credentials and have limits of their own.
const MAX_CONNECTIONS: u64 = 8192;

/// Raises the soft limit, often 1,024, and gives the number of connections that fit in it.
pub fn make_room() -> usize {
    let open_files = raise_limit();
    let connections = connections_within(open_files);
    tracing::debug!(?open_files, connections, "limits");
    connections
}

/// Half is left for WebSockets, the database and the node.
fn connections_within(open_files: Option<u64>) -> usize {
    open_files.map_or(MAX_CONNECTIONS, |limit| (limit / 2).clamp(1, MAX_CONNECTIONS)) as usize
}

/// `None` is no limit.
#[cfg(unix)]
fn raise_limit() -> Option<u64> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current?;
    // macOS may refuse the first, whatever its hard limit says.
    let wanted = [65_536, 10_240].map(|wanted: u64| wanted.min(maximum.unwrap_or(u64::MAX)));
    let set = |limit| setrlimit(Resource::Nofile, Rlimit { current: Some(limit), maximum }).is_ok();
    Some(wanted.into_iter().find(|&limit| limit > current && set(limit)).unwrap_or(current))
}

#[cfg(not(unix))]
fn raise_limit() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connections_get_at_most_half_of_the_open_files() {
        assert_eq!([Some(1024), Some(65_536), None].map(connections_within), [512, 8192, 8192]);
    }
}
