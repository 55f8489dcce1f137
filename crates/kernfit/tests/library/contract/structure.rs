//! A model does what its declaration says.

use super::{Sample, for_every_model};
use crate::support::assert_close;
use kernfit::{
    Capability, Context, Dataset, ErrorKind, Parameters, Quantity, Table, Task, Validation,
};

#[test]
fn declarations_are_complete() {
    for_every_model(|entry| {
        let declaration = entry.declaration();
        assert!(declaration.summary.ends_with('.'));
        for parameter in &declaration.parameters {
            assert!(parameter.help.ends_with('.'), "{} has no help", parameter.name);
            parameter.check(&parameter.default).unwrap();
        }
    });
}

#[test]
fn every_auto_is_resolved() {
    for_every_model(|entry| {
        let model = Sample::training().fit(entry);
        let left: Vec<_> =
            model.parameters().iter().filter(|(_, value)| **value == "auto").collect();
        assert!(left.is_empty(), "{left:?}");
    });
}

#[test]
fn capabilities_are_real() {
    let quantities = [
        (Capability::Interval, Quantity::Interval(0.9)),
        (Capability::MeanInterval, Quantity::MeanInterval(0.9)),
        (Capability::Deviation, Quantity::Deviation),
        (Capability::Probability, Quantity::Probability),
        (Capability::Decision, Quantity::Decision),
        (Capability::Neighbors, Quantity::Neighbors(3)),
    ];
    for_every_model(|entry| {
        let (model, queries) = (Sample::training().fit(entry), Sample::queries());
        assert_eq!(
            model.coefficients().is_some(),
            entry.declaration().offers(Capability::Coefficients)
        );
        for (capability, quantity) in quantities {
            match model.compute(quantity, &queries.features(), &Context::new()) {
                Ok(answers) => assert!(
                    entry.declaration().offers(capability) && answers.values.rows() == 30,
                    "{quantity:?}"
                ),
                Err(error) => assert!(
                    !entry.declaration().offers(capability)
                        && error.kind() == ErrorKind::Unsupported,
                    "{error}"
                ),
            }
        }
    });
}

#[test]
fn several_targets_are_fitted_as_each_alone() {
    for_every_model(|entry| {
        if !entry.declaration().offers(Capability::SeveralTargets) {
            return;
        }
        let first = Sample::training();
        let second = Sample {
            y: first.a.iter().zip(&first.y).map(|(a, y)| a * a - y).collect(),
            ..first.clone()
        };
        let explicit = first.fit(entry).parameters().clone();
        let targets =
            Table::new().with("first", &first.y).unwrap().with("second", &second.y).unwrap();
        let data = Dataset::new(first.features(), targets).unwrap();
        let both = Sample::queries().predicted_by(
            &entry.estimator(explicit.clone()).unwrap().fit_with(&data, &Context::new()).unwrap(),
        );
        for (target, sample) in [&first, &second].into_iter().enumerate() {
            let alone =
                Sample::queries().predicted_by(&sample.fit_with(entry, explicit.clone()).unwrap());
            assert_close(
                &both.iter().copied().skip(target).step_by(2).collect::<Vec<_>>(),
                &alone,
                1e-6,
                entry.name(),
            );
        }
        let tuned =
            entry.estimator(Parameters::new()).unwrap().fit_with(&data, &Context::new()).unwrap();
        assert_eq!(tuned.output_names(), ["first", "second"]);
    });
}

#[test]
fn an_explanation_adds_up_to_its_prediction() {
    for_every_model(|entry| {
        let (sample, query) = (Sample::training(), Sample::queries().select(&[3]));
        match sample.fit(entry).explain(query.features()) {
            // A classifier's rows vote: the weights of the predicted class add up to the most.
            Ok(explanation) if entry.declaration().task == Task::Classification => {
                let votes = |class: f64| {
                    explanation
                        .rows
                        .iter()
                        .filter(|row| row.target == class)
                        .map(|row| row.weight)
                        .sum::<f64>()
                };
                assert!(
                    [0.0, 1.0, 2.0]
                        .iter()
                        .all(|&class| votes(class) <= votes(explanation.prediction) + 1e-12)
                );
            }
            Ok(explanation) => {
                assert!(explanation.rows.iter().all(|row| row.target == sample.y[row.row]));
                // A support row's weight is all that it adds.
                let factor = |target: f64| if entry.name() == "svr" { 1.0 } else { target };
                let rows: f64 =
                    explanation.rows.iter().map(|row| row.weight * factor(row.target)).sum();
                let terms: f64 = explanation.terms.iter().map(|term| term.share).sum();
                assert_close(&[rows + terms], &[explanation.prediction], 1e-8, entry.name());
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported),
        }
    });
}

#[test]
fn defaults_learn_something_but_not_noise() {
    for_every_model(|entry| {
        let assessed = |sample: &Sample| {
            let (estimator, data) =
                (entry.estimator(Parameters::new()).unwrap(), sample.dataset(entry));
            kernfit::assess(
                sample.fit(entry),
                &*estimator,
                &data,
                &Validation::default(),
                &Context::new(),
            )
            .unwrap()
            .metrics()
        };
        let ratio = |sample: &Sample, name: &str| {
            let metrics = assessed(sample);
            metrics.get(&format!("cv_{name}")).unwrap()
                / metrics.get(&format!("baseline_{name}")).unwrap()
        };
        match entry.declaration().task {
            Task::Regression if entry.name() == "constant" => {
                assert_close(&[ratio(&Sample::training(), "rmse")], &[1.0], 1e-12, "constant")
            }
            Task::Regression => {
                assert!(ratio(&Sample::training(), "rmse") < 0.8);
                assert!(
                    ratio(&Sample { y: Sample::new(120, 9).a, ..Sample::training() }, "rmse")
                        > 0.95
                );
            }
            Task::Classification => assert!(ratio(&Sample::training(), "accuracy") > 1.3),
            Task::Transformation => assert_eq!(assessed(&Sample::training()).iter().count(), 0),
        }
    });
}
