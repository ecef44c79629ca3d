//! Keeps a node within its means: what each agent may use, and what gives way when the CPU is full.

mod allowance;
pub mod pressure;

pub use allowance::{Allowance, disk_left, disk_refusal};
