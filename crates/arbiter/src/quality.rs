//! Which tier a viewer is sent.
