//! Sockets and timers that drive str0m.
