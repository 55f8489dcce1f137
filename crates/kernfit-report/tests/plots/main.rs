//! Plots and the report count rows by their weights.

use kernfit::{Context, Dataset, KNeighborsClassifier, LinearRegression, Model, Table};
use kernfit_report::{Kind, Plot, Theme, report};

const X: [f64; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 900.0];
const Y: [f64; 6] = [1.0, 2.5, 2.0, 4.5, 5.0, -700.0];

fn svg(model: &Model, data: &Dataset<'_>, kind: Kind) -> String {
    Plot::new(model, data, &Context::new()).draw(kind).unwrap().to_svg(Theme::Light)
}

fn line() -> Model {
    LinearRegression::new().fit(&X[..5], &Y[..5]).unwrap()
}

fn weighted(weights: &[f64]) -> Dataset<'_> {
    Dataset::new(&X, &Y).unwrap().with_weights(weights).unwrap()
}

/// The attribute `name` of each dot.
fn dots(svg: &str, name: &str) -> Vec<f64> {
    let value =
        |dot: &str| dot.split(&format!(" {name}=\"")).nth(1)?.split('"').next()?.parse().ok();
    svg.split("<circle").skip(1).filter_map(value).collect()
}

#[test]
fn a_row_of_no_weight_is_in_no_plot() {
    let (without, with) =
        (Dataset::new(&X[..5], &Y[..5]).unwrap(), weighted(&[3.0, 3.0, 3.0, 3.0, 3.0, 0.0]));
    for kind in [Kind::Fit, Kind::Effects, Kind::Predicted, Kind::Residuals, Kind::Qq] {
        let found = svg(&line(), &with, kind).replace("5 of 6 rows, weighted", "5 rows");
        let expected = svg(&line(), &without, kind);
        for name in ["cx", "cy", "r"] {
            assert_eq!(dots(&found, name), dots(&expected, name), "{kind:?}");
        }
        assert!(!found.contains(">800<"), "{kind:?}");
    }
}

#[test]
fn a_dot_s_area_goes_by_its_weight() {
    let radii =
        dots(&svg(&line(), &weighted(&[1.0, 1.0, 1.0, 1.0, 4.0, 0.0]), Kind::Residuals), "r");
    assert!((radii[0] / radii[1] - 2.0).abs() < 0.02 && radii.len() == 5, "{radii:?}");
}

#[test]
fn a_heavy_residual_takes_its_share_of_the_quantiles() {
    // The least residual holds 8 of 12, so the other four lie in the last third.
    let places = dots(&svg(&line(), &weighted(&[1.0, 1.0, 8.0, 1.0, 1.0, 0.0]), Kind::Qq), "cx");
    // The normal quantiles of 4, 8.5 and 11.5 twelfths.
    let expected = (0.5485 + 0.4307) / (1.7317 + 0.4307);
    assert!(
        ((places[1] - places[0]) / (places[4] - places[0]) - expected).abs() < 0.01,
        "{places:?}"
    );
}

#[test]
fn classes_are_counted_by_weight() {
    let kinds = Table::new().with("kind", vec!["a", "a", "a", "b", "b", "b"]).unwrap();
    let model = KNeighborsClassifier::new().n_neighbors(1).fit(&X, &kinds).unwrap();
    let weights = [10.0, 20.0, 7.0, 0.25, 0.5, 0.0];
    let data = Dataset::new(&X, &kinds).unwrap().with_weights(&weights).unwrap();
    let svg = svg(&model, &data, Kind::Predicted);
    assert!(
        svg.contains(">37<") && svg.contains(">0.75") && !svg.contains("no known class"),
        "{svg}"
    );
}

#[test]
fn a_bad_weight_is_named() {
    let data = weighted(&[1.0, 1.0, -1.0, 1.0, 1.0, 1.0]);
    let error = Plot::new(&line(), &data, &Context::new()).draw(Kind::Fit).err().unwrap();
    assert!(error.message().contains("the weight in row 2"), "{error}");
}

#[test]
fn the_report_scores_by_weight() {
    let page =
        report(&line(), &weighted(&[0.0, 0.0, 5.0, 0.0, 0.0, 0.0]), &[], &Context::new()).unwrap();
    assert!(page.contains("count by their weights") && page.contains(", 1 row"), "{page}");
}
