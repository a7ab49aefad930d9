//! What an operator meets: the doctor, monitoring, the manual and the installed program.

mod architecture;
mod doctor;
mod install;
mod manual;
mod monitoring;
mod receiver;
mod secrets;

use std::fs;

use fairplay_tests::repository;

/// A file of the repository.
fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).expect(path)
}
