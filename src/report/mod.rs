//! Pages and plots for people to read.

pub mod discovery;
pub mod paper;
pub mod plots;
