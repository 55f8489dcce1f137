//! `--device`.

use crate::support::{Folder, assert_has};

const FIT: &str =
    "fit houses.csv --target price --features size --model kernel --bandwidth 300 -o m.kf";

/// The exit code and all that `line` prints, on the software driver or, without it, on no driver at all.
fn on_gpu(folder: &Folder, line: &str, has_driver: bool) -> (Option<i32>, String) {
    let mut command = folder.command(&format!("{line} --device gpu"));
    command.env("KERNFIT_GPU", "software");
    if !has_driver {
        command.env("VK_ICD_FILENAMES", folder.path("none.json")).env_remove("VK_DRIVER_FILES");
    }
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_gpu_that_is_not_there_is_an_error() {
    let folder = Folder::new();
    let (code, text) = on_gpu(&folder, FIT, false);
    let cause = if cfg!(feature = "gpu") { "no GPU can be used" } else { "built without" };
    assert_has(&text, &["error: --device gpu was asked for", cause, "pass --device cpu"]);
    assert!(code == Some(1) && !folder.path("m.kf").exists());
}

#[test]
#[cfg(feature = "gpu")]
fn a_gpu_gives_the_same_prediction() {
    let folder = Folder::new();
    folder.output(FIT);
    let (code, text) = on_gpu(&folder, "predict m.kf --at size=1100", true);
    if text.contains("no software driver") && std::env::var_os("KERNFIT_GPU").is_none() {
        return eprintln!("skipped: lavapipe is not installed");
    }
    assert_eq!(code, Some(0), "{text}");
    assert_has(&text.replace(',', ""), &["24282"]);
}
