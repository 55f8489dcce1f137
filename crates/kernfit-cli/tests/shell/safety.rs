//! Files are never lost, signals are obeyed, and text from a file stays text.

use crate::support::{Folder, HOUSES, assert_has};
use std::process::Stdio;

pub fn has_temporary_file(folder: &Folder) -> bool {
    let mut entries = std::fs::read_dir(folder.path("")).unwrap();
    entries.any(|entry| entry.unwrap().file_name().to_string_lossy().starts_with(".kernfit-"))
}

#[test]
fn an_output_that_is_also_an_input_is_refused() {
    let folder = Folder::new();
    folder.output("fit houses.csv --target price --model constant -o m.kf");
    std::fs::hard_link(folder.path("houses.csv"), folder.path("alias.csv")).unwrap();
    let model = folder.read("m.kf");
    for line in [
        "fit houses.csv --target price --model constant -o ./houses.csv",
        "predict m.kf houses.csv -o alias.csv",
        "predict m.kf --at size=1 -o m.kf",
    ] {
        assert_has(&folder.run(line, 2).1, &["is also an input"]);
    }
    let redirected = folder
        .command("predict m.kf - -o houses.csv")
        .stdin(std::fs::File::open(folder.path("houses.csv")).unwrap())
        .output()
        .unwrap();
    assert_eq!(redirected.status.code(), Some(2));
    assert_eq!((folder.read("houses.csv"), folder.read("m.kf")), (HOUSES.into(), model));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    for line in [
        "fit houses.csv --target price --model constant -o m.kf",
        "predict m.kf houses.csv",
        "completions zsh",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn printed_text_holds_no_terminal_escape() {
    let folder = Folder::new();
    folder.write("e.csv", "x\x1b[2J,kind,y\n1,a\u{9b}31m,2\n2,b\x07,3\n3,b\x07,5\n,b\x07,5\n");
    for (line, code) in [
        ("inspect e.csv", 0),
        ("inspect e.csv --json", 0),
        ("fit e.csv --target y --model constant -o m.kf", 0),
        ("fit e.csv --target kind --model constant", 1),
        ("show m.kf --json", 0),
        ("predict m.kf no\x1b[2J.csv", 1),
    ] {
        let (out, err) = folder.run(line, code);
        assert!(!(out + &err).contains(|c: char| c.is_control() && c != '\n'), "{line}");
    }
}

#[test]
fn kept_text_cannot_run_as_a_formula() {
    let folder = Folder::new();
    folder.output("fit houses.csv --target price --model constant -o m.kf");
    folder.write("new.csv", "who,size\n=1*2,1\n");
    assert_has(&folder.output("predict m.kf new.csv --keep who"), &["'=1*2"]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_the_command_and_keeps_the_earlier_file() {
    use std::os::unix::process::ExitStatusExt;
    let folder = Folder::new();
    folder.output("fit houses.csv --target price --model constant -o m.kf");
    folder.write("out.csv", "precious");
    // It waits for input that never comes, so only the signal can end it.
    let mut child =
        folder.command("predict m.kf - -o out.csv").stdin(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();
    std::thread::sleep(std::time::Duration::from_millis(200));
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    assert_eq!(folder.read("out.csv"), b"precious");
    assert!(!has_temporary_file(&folder));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let folder = Folder::new();
    assert_has(
        &folder.run("fit houses.csv --target price --model constant -o /dev/full", 1).1,
        &["cannot write /dev/full"],
    );
}
