//! The language server, driven over standard input and output.

mod big_logs;
mod client;
mod compare;
mod dumps;
mod edits;
mod growing;
mod known_issues;
mod logs;
mod main_job;
mod printed;
mod protocol;
mod ranks;
mod real_programs;
mod search;
mod settings;
mod views;
