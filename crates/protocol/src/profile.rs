//! An agent's own logins and files on one node.

crate::closed_set! {
    /// How far a node's kernel keeps its agents apart.
    Isolation {
        /// Each browser and shell has a file system and a process table of its own.
        Full = "full",
        /// Files are closed to other agents, but processes' command lines are not.
        Partial = "partial",
        /// Only Deskside's own checks apply, and a shell passes none of them.
        None = "none",
    }
}

crate::wire! {
    /// Times are absent until the thing has happened. A reset forgets the first two.
    pub struct Profile {
        pub isolation: Isolation,
        pub created_at: Option<String>,
        pub last_used_at: Option<String>,
        /// Sites with a cookie that looks like a sign-in. Absent until the browser has been asked.
        pub signed_in_sites: Option<u32>,
        /// The browser's profile and the file root together.
        #[ts(type = "number")]
        pub disk_bytes: u64,
        pub last_reset_at: Option<String>,
    }

    pub struct ResetProfile {
        /// The agent's name, as confirmation.
        pub name: String,
    }
}
