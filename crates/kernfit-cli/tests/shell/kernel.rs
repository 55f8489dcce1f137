//! `kernfit kernel`

use crate::support::{Folder, assert_has};

#[test]
fn a_pair_and_its_features() {
    let folder = Folder::new();
    assert_eq!(
        folder.output("kernel eval 2,1 1,3 --kernel polynomial --degree 2 --coef0 1"),
        "36\n"
    );
    assert_eq!(folder.output("kernel eval --kernel linear -2,1 1,-3"), "-5\n");
    assert_has(&folder.output("kernel features 2,1"), &["x1^2,x2^2,x1*x2,x1,x2,1\n4,1,2.828"]);
    let map = folder.json("kernel features houses.csv --features size");
    assert_eq!(map["terms"], serde_json::json!(["size^2", "size", "1"]));
    assert_eq!(map["values"][4][0], 4_840_000.0);
    assert_has(&folder.run("kernel eval 2,1 1", 1).1, &["2 columns and 1"]);
    assert_has(&folder.run("kernel eval 2 1 --bandwidth -1", 2).1, &["--bandwidth", "above 0"]);
}

#[test]
fn a_check_of_a_matrix_and_of_a_built_in_kernel() {
    let folder = Folder::new();
    let [a, b, c] = [1f64, 2.0, 4.0].map(f64::tanh);
    folder.write("tanh.csv", format!("one,two\n{a},{b}\n{b},{c}\n"));
    assert_has(&folder.output("kernel check tanh.csv"), &["Not a valid", "-0.0908"]);
    assert_eq!(
        folder.json("kernel check houses.csv --kernel laplace --bandwidth 300,1e5")["valid"],
        true
    );
    assert_has(&folder.run("kernel eval 1,1 1,nan", 1).1, &["\"x2\"", "row 1 of Y"]);
    assert_has(&folder.run("kernel check houses.csv", 1).1, &["square", "--kernel"]);
    assert_has(
        &folder.run("kernel check penguins.csv --kernel rbf", 1).1,
        &["\"species\"", "text"],
    );
}
