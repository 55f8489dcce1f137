//! Two ideas to play with, on fixed data: the kernel trick, and gradient descent.

use kernfit::text::{counted, readable};
use kernfit::{
    Attribute, Column, Context, Dataset, Error, ErrorKind, Estimator, GradientDescentRegressor,
    Kernel, KernelFormula, LinearRegression, Matrix, Model, NoteKind, Parameters, Quantity, Result,
    Table, catalogue,
};
use kernfit_report::{Kind, Plot, descent_path};
use serde::Deserialize;
use serde_json::{Value, json};

/// The most steps of a descent that are drawn.
const STEPS: usize = 40;

#[derive(Deserialize)]
pub struct Rings {
    /// Those of `svc`.
    parameters: Parameters,
    theme: String,
}

/// Each point has its opposite, so the best border has no linear term. That leaves three of the
/// quadratic kernel's six features, and the picture of them is exact.
fn ring_points() -> (Vec<[f64; 2]>, Vec<&'static str>) {
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut points, mut rings) = (Vec::new(), Vec::new());
    for (ring, radius, count) in [("inner", 0.9, 30), ("outer", 2.0, 50)] {
        for k in 0..count {
            let angle = std::f64::consts::PI * (f64::from(k) + rng.f64()) / f64::from(count);
            let radius = radius + 0.35 * (rng.f64() - rng.f64());
            points.extend(
                [radius, -radius].map(|radius| [radius * angle.cos(), radius * angle.sin()]),
            );
            rings.extend([ring; 2]);
        }
    }
    (points, rings)
}

/// The rings' border on the plane, and their places in a space where that border is flat.
pub fn rings(asked: &Rings, context: &Context) -> Result<Value> {
    let (points, rings) = ring_points();
    let table = Table::from(&points).with_names(vec!["x₁".to_owned(), "x₂".to_owned()])?;
    let data = Dataset::new(&table, Table::new().with("ring", rings.clone())?)?;
    let mut parameters = asked.parameters.clone();
    parameters.insert("scale".to_owned(), "none".into());
    let model = catalogue::find("svc")?.estimator(parameters)?.fit_with(&data, context)?;

    let setting = |name: &str| model.parameters().get(name).and_then(Value::as_f64);
    let is_quadratic =
        model.parameters()["kernel"] == "polynomial" && setting("degree") == Some(2.0);
    let (places, axes, plane) = if is_quadratic {
        let formula = KernelFormula::new(Kernel::Polynomial).gamma(setting("gamma").unwrap_or(1.0));
        let map = formula.coef0(setting("coef0").unwrap_or(1.0)).features(&table, context)?;
        let axis = |k: usize, term: &str| match readable(map.coefficients[k]) {
            factor if factor == "1" => term.to_owned(),
            _ => format!("{:.2} {term}", map.coefficients[k]),
        };
        let places = Matrix::from_fn(points.len(), 3, |i, k| map.values[(i, k)]);
        let plane = plane(&model, &places);
        (places, [axis(0, "x₁²"), axis(1, "x₂²"), axis(2, "x₁x₂")], plane)
    } else {
        let scores = model.compute(Quantity::Decision, &table, context)?;
        let places =
            Matrix::from_fn(points.len(), 3, |i, k| *points[i].get(k).unwrap_or(&scores[i]));
        (places, ["x₁", "x₂", "score"].map(str::to_owned), [0.0, 0.0, 1.0, 0.0])
    };

    let accuracy = model.score(&data, context)?.metrics.get("accuracy").unwrap_or_default();
    let point = |(i, ring)| json!({ "at": places.row(i), "ring": ring });
    Ok(json!({
        "svg": Plot::new(&model, &data, context).draw(Kind::Regions)?.to_svg(asked.theme.parse()?),
        "points": rings.iter().enumerate().map(point).collect::<Vec<_>>(),
        "axes": axes,
        "plane": plane,
        "lifted": is_quadratic,
        "right": (accuracy * points.len() as f64).round(),
    }))
}

/// `[a, b, c, d]` of the machine's plane ax + by + cz + d = 0 among the features in `places`. Its normal
/// is the support rows' features, each times its coefficient.
fn plane(model: &Model, places: &Matrix) -> [f64; 4] {
    let (mut support, mut weights, mut offset) = (Vec::new(), Vec::new(), 0.0);
    for attribute in model.attributes() {
        match attribute {
            ("support", Attribute::Indices(rows)) => support = rows,
            ("dual_coef", Attribute::Matrix(coefficients)) => weights = coefficients.into_vec(),
            ("intercept", Attribute::Vector(intercepts)) => offset = intercepts[0],
            _ => {}
        }
    }
    let along =
        |k| support.iter().zip(&weights).map(|(&row, weight)| weight * places[(row, k)]).sum();
    [along(0), along(1), along(2), offset]
}

#[derive(Deserialize)]
pub struct Descent {
    learning_rate: f64,
    batch_size: Option<usize>,
    theme: String,
}

/// The path of a descent towards penguins' mass from two of their lengths, which are correlated enough
/// to make a narrow valley.
pub fn descent(asked: &Descent, penguins: &Table<'_>, context: &Context) -> Result<Value> {
    let names = ["flipper_length_mm", "bill_length_mm", "body_mass_g"];
    let chosen = penguins.select(&penguins.positions(names)?);
    let numbers = |table: &Table<'_>, j: usize| match table.column(j) {
        Column::Numbers(values) => values.into_owned(),
        _ => Vec::new(),
    };
    let masses = numbers(&chosen, 2);
    let measured: Vec<usize> = (0..masses.len()).filter(|&row| !masses[row].is_nan()).collect();
    let table = chosen.select_rows(&measured);
    let data = Dataset::from_table(&table, &names[2..])?;
    let slopes = |model: &Model| {
        let terms = model.coefficients().unwrap_or_default();
        (terms[1].estimate, terms[2].estimate)
    };

    // The library keeps no path, but a fit repeats exactly, so it is stopped after each step in turn.
    let mut estimator =
        GradientDescentRegressor::new().learning_rate(asked.learning_rate).tol(1e-3);
    if let Some(size) = asked.batch_size {
        estimator = estimator.batch_size(size);
    }
    let (mut steps, mut last) = (vec![(0.0, 0.0)], None);
    let mut verdict = format!("Still on its way after {STEPS} steps.");
    for count in 1..=STEPS {
        let model = match estimator.clone().max_iter(count).fit_with(&data, context) {
            Err(error) if error.kind() == ErrorKind::Numerical => {
                verdict = format!(
                    "Diverged at step {count}: a step this long raises the loss, so the fit stops."
                );
                break;
            }
            model => model?,
        };
        steps.push(slopes(&model));
        let converged =
            last.insert(model).notes().iter().all(|note| note.kind != NoteKind::Convergence);
        if converged {
            verdict = format!("Reached the optimum in {}.", counted(count, "step"));
            break;
        }
    }

    let [a, b, y] = [0, 1, 2].map(|j| centred(numbers(&table, j)));
    let rmse = |p: f64, q: f64| {
        ((0..y.len()).map(|i| (y[i] - p * a[i] - q * b[i]).powi(2)).sum::<f64>() / y.len() as f64)
            .sqrt()
    };
    let best = slopes(&LinearRegression::new().fit_with(&data, context)?);
    let subtitle = format!(
        "{} of {}, learning rate {}",
        names[2],
        counted(y.len(), "penguin"),
        readable(asked.learning_rate)
    );
    // Wide enough for the longest step that does not diverge.
    let axes = [(names[0], [-5.0, 75.0]), (names[1], [-60.0, 110.0])];
    let theme = asked.theme.parse()?;
    let loss = |model: &Model| {
        Ok::<_, Error>(
            Plot::new(model, &data, context).sized(540, 500).draw(Kind::Loss)?.to_svg(theme),
        )
    };
    Ok(json!({
        "path": descent_path(axes, &rmse, best, &steps, &subtitle).to_svg(theme),
        "loss": last.as_ref().map(loss).transpose()?,
        "verdict": verdict,
    }))
}

fn centred(values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.into_iter().map(|value| value - mean).collect()
}
