//! An empty folder to run the program in, with a cache of its own.

use std::path::PathBuf;
use std::process::{Command, Output};

pub struct Folder(tempfile::TempDir);

/// A file of the project's. Tests run in its root, which need not be where they were built.
pub fn project(path: &str) -> String {
    std::path::absolute(path).unwrap().display().to_string()
}

pub fn program() -> PathBuf {
    std::env::var_os("RELMINE_PROGRAM").map_or(env!("CARGO_BIN_EXE_relmine").into(), PathBuf::from)
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The arguments are split as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(program());
        command.args(shlex::split(arguments).unwrap());
        self.inside(command)
    }

    pub fn inside(&self, mut command: Command) -> Command {
        command.current_dir(self.0.path());
        command.env("RELMINE_CACHE", self.path(".cache")).env_remove("RELMINE_DATA");
        command
    }

    /// Standard output of a call that must succeed.
    pub fn run(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "relmine {arguments}: {status}\n{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    /// Checks that a call is refused cleanly, with a message that holds each of `words`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let Output { status, stderr, .. } = self.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&stderr);
        assert!(matches!(status.code(), Some(1 | 2)), "relmine {arguments}: {status}\n{message}");
        assert!(!message.contains("panicked") && !message.contains("frame #"), "{message}");
        assert!(words.iter().all(|word| message.contains(word)), "expected {words:?} in:\n{message}");
    }
}
