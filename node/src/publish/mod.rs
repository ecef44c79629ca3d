//! Publishes a screen's layers to the SFU.
