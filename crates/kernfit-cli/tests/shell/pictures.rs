use crate::support::{Folder, assert_has};
use std::fmt::Write;

const MARKUP: &str = "<script>alert(1)</script>";

/// The numbers in the attribute `name` of each element `tag`.
fn numbers(svg: &str, tag: &str, name: &str) -> Vec<f64> {
    let value = |element: &str| {
        element.split(&format!(" {name}=\"")).nth(1)?.split('"').next()?.parse().ok()
    };
    svg.split(&format!("<{tag}")).skip(1).filter_map(value).collect()
}

#[test]
fn a_fit_puts_each_row_in_its_place() {
    let folder = Folder::new();
    folder.output("fit houses.csv -t price -m linear -o m.kf");
    let svg = folder.output("plot m.kf houses.csv");
    assert_has(&svg, &[">price by size<", ">size<", ">300,000<", "90% prediction interval"]);
    // The first dot is the legend's.
    let shares = |name| {
        let places = &numbers(&svg, "circle", name)[1..];
        places
            .iter()
            .map(|place| (100.0 * (place - places[0]) / (places[4] - places[0])).round())
            .collect::<Vec<_>>()
    };
    assert_eq!(shares("cx"), [0.0, 17.0, 42.0, 83.0, 100.0]);
    assert_eq!(shares("cy"), [0.0, 20.0, 48.0, 80.0, 100.0]);
}

#[test]
fn each_kind_is_drawn_for_the_models_that_have_it() {
    let folder = Folder::new();
    let two = "--features bill_length_mm,bill_depth_mm";
    for (fit, plots) in [
        (
            "-t body_mass_g -m knn".to_owned(),
            vec![("fit", "Gentoo"), ("tuning", "n_neighbors"), ("importance", "rise in RMSE")],
        ),
        (
            format!("-t body_mass_g -m descent {two}"),
            vec![("fit", "over the prediction"), ("loss", "iteration")],
        ),
        (
            "-t body_mass_g -m linear".to_owned(),
            vec![
                ("predicted", "342 of 344"),
                ("residuals", "actual − predicted"),
                ("qq", "normal"),
            ],
        ),
        (
            "-t body_mass_g -m quantile --quantile 0.1,0.9 --features year".to_owned(),
            vec![("fit", "q0.9")],
        ),
        (
            format!("-t species -m svc {two}"),
            vec![("regions", "Chinstrap"), ("predicted", "actual species")],
        ),
        (
            format!("-m kernel-pca {two}"),
            vec![("scores", "of the variance"), ("fit -t island", "Biscoe")],
        ),
    ] {
        folder.output(&format!("fit penguins.csv {fit} -o m.kf"));
        for (kind, words) in plots {
            let svg = folder.output(&format!("plot m.kf penguins.csv --kind {kind}"));
            assert_has(&svg, &[words]);
            assert!(!svg.contains("NaN"), "{fit}, {kind}");
        }
    }
}

#[test]
fn a_plot_that_cannot_be_made_says_why_and_writes_nothing() {
    let folder = Folder::new();
    folder.output("fit houses.csv -t price -m linear -o m.kf");
    assert_has(
        &folder.run("plot m.kf houses.csv -k loss -o a.svg", 1).1,
        &["gradient descent", "residuals"],
    );
    assert_has(&folder.run("plot m.kf houses.csv -o a.jpg", 2).1, &[".svg or .png"]);
    assert_has(&folder.run("plot m.kf penguins.csv -o a.svg", 1).1, &["size"]);
    assert!(!folder.path("a.svg").exists());
}

#[test]
fn many_rows_make_a_small_file() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(0));
    let mut csv = "x,y\n".to_owned();
    (0..1_000_000).for_each(|_| writeln!(csv, "{},{}", rng.u16(..), rng.u16(..)).unwrap());
    folder.write("many.csv", csv);
    folder.output("fit many.csv -t y -m linear --folds 0 -o m.kf");
    let svg = folder.output("plot m.kf many.csv");
    assert_has(&svg, &["1,000,000 rows", "density"]);
    assert!(svg.len() < 250_000, "{} bytes", svg.len());
}

#[test]
fn a_name_stays_text() {
    let folder = Folder::new();
    folder.write(
        "odd.csv",
        format!("{MARKUP},kind,y\n1,{MARKUP},2\n2,b,3\n3,b,5\n4,{MARKUP},4\n5,b,7\n6,b,9\n"),
    );
    folder.output("fit odd.csv -t y -m linear -o m.kf");
    let drawn = folder.output("plot m.kf odd.csv");
    assert_has(&drawn, &["&#60;script&#62;alert(1)"]);
    assert!(!drawn.contains("<script"));
}

#[test]
fn a_report_has_the_model_the_baselines_the_notes_and_the_plots() {
    let folder = Folder::new();
    folder.output("fit penguins.csv -t body_mass_g -m ridge -o m.kf");
    folder.output("report m.kf penguins.csv -o report.html");
    let page = String::from_utf8(folder.read("report.html")).unwrap();
    let rmse =
        kernfit::text::readable(folder.json("score m.kf penguins.csv")["rmse"].as_f64().unwrap());
    assert_has(
        &page,
        &[
            "ridge model of body_mass_g",
            &rmse,
            "the mean, on shuffled folds",
            "species[Gentoo]",
            "no target",
        ],
    );
    assert_has(&page, &["Residuals", "Choosing alpha", "depends on"]);
    assert!(["<script", "src=", "href="].iter().all(|outside| !page.contains(outside)));

    folder.output("fit penguins.csv -t species -m knn-classifier -o m.kf");
    assert_has(&folder.output("report m.kf penguins.csv"), &["Accuracy", "actual species"]);
    folder.output("fit penguins.csv -m kernel-pca -o m.kf");
    assert_has(&folder.output("report m.kf penguins.csv"), &["Component scores"]);
}
