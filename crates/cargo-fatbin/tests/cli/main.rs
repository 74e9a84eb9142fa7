//! Runs the real executable as a user would. Only the `gpu` module needs a GPU.
#![cfg(target_os = "linux")]

mod build;
mod compile_commands;
mod doctor;
#[cfg(feature = "gpu")]
mod gpu;
mod inspect;
mod new;
mod profile;
mod resources;
mod setup;
mod support;
