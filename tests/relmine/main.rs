//! End-to-end tests, which run the program as a user does.

mod common;
mod corpora;
mod cuda;
mod discover;
mod downloads;
mod files;
mod inputs;
mod mock_hub;
mod models;
mod project;
mod prompt;
mod score;
mod setup;
mod stored_runs;
mod suites;
mod survival;
mod training;
