//! Each error names its cause, has the right exit code, and leaves an earlier output as it was.

use crate::support::{Folder, assert_has};

#[track_caller]
fn refused(folder: &Folder, line: &str, code: i32, parts: &[&str]) {
    folder.write("earlier", "precious");
    let (out, err) = folder.run(&format!("{line} -o earlier"), code);
    assert!(out.is_empty() && err.starts_with("error: "), "{out}{err}");
    assert_has(&err, parts);
    assert_eq!(folder.read("earlier"), b"precious");
    assert!(!crate::safety::has_temporary_file(folder));
}

fn with_model() -> Folder {
    let folder = Folder::new();
    folder.output("fit houses.csv --target price --model constant -o m.kf");
    folder
}

#[test]
fn a_missing_file() {
    let folder = with_model();
    refused(&folder, "fit nowhere.csv --target price --model constant", 1, &["nowhere.csv"]);
    refused(&folder, "predict m.kf nowhere.csv", 1, &["nowhere.csv"]);
    refused(&folder, "predict nowhere.kf houses.csv", 1, &["nowhere.kf"]);
    assert_has(
        &folder.run("fit houses.csv --target price --model constant -o no/m.kf", 1).1,
        &["cannot write no/m.kf"],
    );
}

#[test]
fn an_unknown_column_gets_the_nearest_name() {
    let folder = with_model();
    for flags in [
        "--target pirce",
        "--target size --features pirce",
        "--target size --ignore pirce",
        "--target size --group pirce",
    ] {
        refused(
            &folder,
            &format!("fit houses.csv --model constant {flags}"),
            1,
            &["\"pirce\"", "did you mean \"price\"?"],
        );
    }
    folder.write("other.csv", "sizes,beds\n1,2\n");
    refused(
        &folder,
        "predict m.kf other.csv",
        1,
        &["other.csv has no column \"size\"", "\"sizes\""],
    );
    refused(&folder, "predict m.kf --at sise=1", 1, &["no column \"size\"", "\"sise\""]);
}

#[test]
fn text_in_a_column_of_numbers() {
    let folder = with_model();
    let rows: String = (1..=30)
        .map(|i| if i == 12 { "call us,5\n".to_owned() } else { format!("{i},{i}\n") })
        .collect();
    folder.write("sales.csv", format!("size,price\n{rows}"));
    let parts = ["\"size\"", "row 12 of sales.csv", "--na \"call us\""];
    refused(&folder, "fit sales.csv --target price --model constant", 1, &parts);
    refused(&folder, "predict m.kf sales.csv", 1, &parts);
    refused(&folder, "predict m.kf --at size=big", 1, &["\"size\"", "\"big\""]);
    folder.output("fit sales.csv --target price --model constant --na call+us");
}

#[test]
fn a_parameter_that_is_unknown_or_out_of_range() {
    let folder = Folder::new();
    let fit = "fit houses.csv --target price --model constant";
    refused(
        &folder,
        &format!("{fit} --bandwidth 3"),
        2,
        &["the constant model has no parameter --bandwidth"],
    );
    refused(
        &folder,
        &format!("{fit} --loss cubed"),
        2,
        &["--loss cannot be \"cubed\"", "\"squared\" or \"absolute\""],
    );
    refused(&folder, &format!("{fit} --random-state -1"), 2, &["--random-state cannot be -1"]);
    refused(&folder, &format!("{fit} --folds 1"), 2, &["--folds"]);
    refused(&folder, &format!("{fit} --threads 0"), 2, &["--threads"]);
    refused(&folder, &format!("{fit} --features size,price"), 2, &["\"price\"", "--features"]);
    refused(&folder, "fit houses.csv --target price --model konstant", 2, &["'constant'"]);
    refused(&folder, "fit houses.csv --model constant", 2, &["--target"]);
}

#[test]
fn a_model_file_that_is_cut_short_or_is_none() {
    let folder = with_model();
    let whole = folder.read("m.kf");
    for length in [0, 5, whole.len() / 2, whole.len() - 1] {
        folder.write("cut.kf", &whole[..length]);
        refused(&folder, "predict cut.kf houses.csv", 1, &["cut.kf", "truncated"]);
    }
    refused(&folder, "predict houses.csv m.kf", 1, &["houses.csv", "not a kernfit model file"]);
}

#[test]
fn what_the_model_does_not_give() {
    let folder = with_model();
    refused(&folder, "predict m.kf houses.csv --probabilities", 1, &["no probabilities"]);
    refused(&folder, "predict m.kf houses.csv --interval 90", 2, &["between 0 and 1"]);
    refused(&folder, "transform m.kf houses.csv", 2, &["kernfit predict"]);
}

#[test]
fn work_beyond_the_memory_limit() {
    let line =
        "fit penguins.csv --target body_mass_g --model constant --loss absolute --memory-limit 1kB";
    refused(&Folder::new(), line, 1, &["the limit is 1.0 kB", "--memory-limit"]);
}
