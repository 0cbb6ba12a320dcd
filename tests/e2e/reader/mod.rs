//! Reading: who wrote what, what failed, and what failed first.

mod endings;
mod forms;
mod guesses;
mod labelled;
mod real_archives;
mod real_programs;
mod reasons;
mod repeats;
mod rules;
mod saved_files;
mod silent;
mod site_formats;
mod stuck;
mod survival;
mod threads;
mod triage;
mod verdicts;
