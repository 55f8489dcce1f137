use serde_json::Value;
use std::path::PathBuf;
use std::process::{Command, Output};

pub const HOUSES: &str = include_str!("../../../../examples/houses.csv");

/// An empty folder to run commands in, but for `houses.csv` and `penguins.csv`.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("houses.csv", HOUSES);
        folder.write("penguins.csv", include_str!("../../../../examples/penguins.csv"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// `line` is split at spaces; a `+` stands for a space within an argument.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kernfit"));
        command
            .current_dir(self.0.path())
            .args(line.split_whitespace().map(|word| word.replace('+', " ")));
        command
    }

    /// Standard output and standard error of a command that must end with `code`.
    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "kernfit {line}\n{out}\n{err}");
        (out, err)
    }

    #[track_caller]
    pub fn output(&self, line: &str) -> String {
        self.run(line, 0).0
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.output(&format!("{line} --json"))).unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
