//! End-to-end tests: each drives the built executable as a user or an editor would.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod cli;
mod dumps;
mod issues;
mod lsp;
mod mpi;
mod network;
mod reader;
mod sandbox;
mod source;
mod stacks;
