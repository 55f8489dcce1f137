//! How tables become numbers, seen through a linear model's terms and predictions.

use crate::support::assert_close;
use kernfit::{
    Categories, Column, Context, Dataset, Estimator, LinearRegression, Missing, Model, NoteKind,
    Origin, Table,
};

fn labels(labels: &[&str]) -> Table<'static> {
    Table::new()
        .with(
            "cut",
            Categories::from_labels(
                labels.iter().map(|label| (!label.is_empty()).then_some(label)),
            ),
        )
        .unwrap()
}

fn has_note(model: &Model, words: &str) -> bool {
    model.notes().iter().any(|note| note.message.contains(words))
}

#[test]
fn categories_drop_their_first_level_and_an_unseen_one_gets_the_average() {
    let model = LinearRegression::new()
        .fit(
            labels(&["Good", "Fair", "good ", "", "Ideal", "Fair"]),
            &[4.0, 1.0, 6.0, 20.0, 8.0, 3.0],
        )
        .unwrap();
    assert_eq!(model.terms(), ["cut[Good]", "cut[Ideal]", "cut[missing]"]);
    let found = model.predict(labels(&["GOOD", "", "Superb"])).unwrap();
    assert_close(&found, &[5.0, 20.0, 7.0], 1e-12, "levels");
    assert_eq!(found.notes[0].kind, NoteKind::Unseen);
}

#[test]
fn a_missing_label_matches_whether_or_not_it_is_spelled_out() {
    for (in_training, in_query) in [("", "NA"), ("NA", "")] {
        let model = LinearRegression::new()
            .fit(labels(&["a", in_training, "b"]), &[1.0, 20.0, 3.0])
            .unwrap();
        assert_close(&model.predict(labels(&[in_query])).unwrap(), &[20.0], 1e-12, in_query);
    }
}

#[test]
fn ordered_categories_are_ranks() {
    let ordered = LinearRegression::new().ordinal("cut", &["Fair", "Good", "Ideal"]);
    let model = ordered.fit(labels(&["Ideal", "Fair", "Ideal"]), &[5.0, 1.0, 5.0]).unwrap();
    assert_close(&model.predict(labels(&["Good"])).unwrap(), &[3.0], 1e-12, "the rank between");
    let error = ordered.fit(labels(&["Fair", "Goud"]), &[1.0, 2.0]).unwrap_err().to_string();
    assert!(
        error.contains("\"Goud\" in row 1") && error.contains("did you mean \"Good\""),
        "{error}"
    );
}

#[test]
fn numeric_codes_and_truth_values_match_however_they_are_written() {
    let zips = Table::new().with("cut", &[20.0, 100.0, 3.0, 20.0]).unwrap();
    let model =
        LinearRegression::new().categorical("cut").fit(&zips, &[1.0, 2.0, 3.0, 1.0]).unwrap();
    assert_eq!(model.terms(), ["cut[20]", "cut[100]"]);
    assert_close(&model.predict(labels(&["020", "3.0"])).unwrap(), &[1.0, 3.0], 1e-12, "codes");
    let model =
        LinearRegression::new().fit(labels(&["yes", "no", "no"]), &[1.0, 5.0, 5.0]).unwrap();
    assert_close(
        &model.predict(labels(&["TRUE", "0"])).unwrap(),
        &[1.0, 5.0],
        1e-12,
        "truth values",
    );
}

#[test]
fn missing_numbers_are_imputed_dropped_or_refused() {
    let (x, y) = ([1.0, 2.0, f64::NAN, 6.0, 7.0], [2.0, 4.0, 50.0, 12.0, f64::NAN]);
    let imputed = LinearRegression::new().fit(&x, &y).unwrap();
    assert_eq!(imputed.terms(), ["x0", "x0[missing]"]);
    assert_close(&imputed.predict(&[3.0, f64::NAN]).unwrap(), &[6.0, 50.0], 1e-12, "imputed");
    assert!(
        has_note(&imputed, "1 row with no target") && has_note(&imputed, "1 row had no \"x0\"")
    );

    let dropped = LinearRegression::new().missing(Missing::Drop).fit(&x, &y).unwrap();
    assert_eq!(
        (dropped.rows().used, dropped.rows().incomplete, dropped.rows().no_target),
        (3, 1, 1)
    );
    let found = dropped.predict(&[f64::NAN, 3.0]).unwrap();
    assert!(
        found[0].is_nan()
            && (found[1] - 6.0).abs() < 1e-12
            && found.notes[0].kind == NoteKind::Dropped
    );

    let complete = LinearRegression::new().fit(&x[..2], &y[..2]).unwrap();
    assert_close(
        &complete.predict(&[f64::NAN]).unwrap(),
        &[3.0],
        1e-12,
        "a gap first met at predict",
    );
}

#[test]
fn names_and_empty_columns_are_left_out_with_a_note() {
    let names: Vec<String> = (0..30).map(|i| format!("car {i}")).collect();
    let x: Vec<f64> = (0..30).map(f64::from).collect();
    let table = Table::new()
        .with("name", Categories::from_labels(names.iter().map(Some)))
        .unwrap()
        .with("x", &x)
        .unwrap()
        .with("blank", vec![f64::NAN; 30])
        .unwrap();
    let model = LinearRegression::new().fit(&table, &x).unwrap();
    assert_eq!(model.terms(), ["x"]);
    assert!(
        has_note(&model, "\"name\" was left out") && has_note(&model, "\"blank\" was left out")
    );
    assert_close(
        &model.predict(Table::new().with(" X", &[4.5]).unwrap()).unwrap(),
        &[4.5],
        1e-12,
        "without them",
    );
    assert_eq!(
        LinearRegression::new().categorical("name").fit(&table, &x).unwrap().terms().len(),
        30
    );
}

#[test]
fn the_wrong_kind_of_cell_is_named_with_its_file_and_row() {
    let origin = Origin { file: Some("new.csv".into()), first_row: 1 };
    let model = LinearRegression::new()
        .fit(Table::new().with("cut", &[1.0, 2.0]).unwrap(), &[1.0, 2.0])
        .unwrap();
    let error = model.predict(labels(&["3", "call us"]).with_origin(origin)).unwrap_err();
    assert_eq!(
        error.message(),
        "column \"cut\" should hold numbers, but row 2 of new.csv has \"call us\""
    );
    let dates = Table::new().with("cut", Column::Dates(vec![1.0].into())).unwrap();
    assert!(model.predict(dates).unwrap_err().message().contains("has dates"));
    let text_target = Dataset::new(&[1.0, 2.0], labels(&["red", "blue"])).unwrap();
    assert!(
        LinearRegression::new()
            .fit_with(&text_target, &Context::new())
            .unwrap_err()
            .to_string()
            .contains("classifier")
    );
}
