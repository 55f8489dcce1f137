//! `compare` ranks models fairly, and survives those that cannot take part.

use crate::contract::Sample;
use crate::support::{assert_close, parameters};
use kernfit::{
    Contest, Context, Dataset, ErrorKind, Parameters, Split, Task, Validation, catalogue, compare,
};
use serde_json::json;

fn of(models: &[&str]) -> Contest<'static> {
    Contest { models: models.iter().map(|&name| name.to_owned()).collect(), ..Contest::default() }
}

fn numbers(sample: &Sample) -> Dataset<'_> {
    sample.dataset(catalogue::find("linear").unwrap())
}

#[test]
fn every_suitable_model_is_ranked() {
    let sample = Sample::training();
    for (example, task) in [("linear", Task::Regression), ("knn-classifier", Task::Classification)]
    {
        let data = sample.dataset(catalogue::find(example).unwrap());
        let comparison = compare(&data, &Contest::default(), &Context::new()).unwrap();
        let suitable = catalogue::models().iter().filter(|entry| entry.declaration().task == task);
        assert_eq!(comparison.models.len(), suitable.count(), "{:?}", comparison.skipped);
        let error = |standing: &kernfit::Standing| {
            standing
                .metrics
                .get("cv_rmse")
                .or(standing.metrics.get("cv_accuracy").map(|right| 1.0 - right))
        };
        assert!(
            comparison.models.is_sorted_by(|a, b| error(a).unwrap() <= error(b).unwrap() + 1e-6)
        );
        let mut rivals = comparison.models.iter().filter(|standing| standing.as_good_as_best);
        assert!(
            comparison.models[0].as_good_as_best
                && rivals.all(|standing| standing.model != "constant")
        );
    }
}

#[test]
fn figures_and_the_best_model_are_those_of_assess() {
    let sample = Sample::new(150, 3);
    let groups: Vec<f64> = (0..150).map(|i| f64::from(i % 11)).collect();
    for split in [Split::Shuffled, Split::Groups((&groups).into()), Split::Time((&groups).into())] {
        let validation = Validation { split, ..Validation::default() };
        let contest = Contest { validation: validation.clone(), fit_best: true, ..of(&["linear"]) };
        let comparison = compare(&numbers(&sample), &contest, &Context::new()).unwrap();
        let entry = catalogue::find("linear").unwrap();
        let estimator = entry.estimator(Parameters::new()).unwrap();
        let alone = kernfit::assess(
            sample.fit(entry),
            &*estimator,
            &numbers(&sample),
            &validation,
            &Context::new(),
        )
        .unwrap();
        let best = comparison.best.unwrap();
        assert_eq!(comparison.models[0].metrics.get("cv_rmse"), best.metrics().get("cv_rmse"));
        assert_eq!(best.metrics(), alone.metrics());
        let ends = |model: &kernfit::Model| model.predict_interval(sample.features(), 0.9).unwrap();
        assert_close(&ends(&best), &ends(&alone), 1e-9, "intervals");
    }
}

#[test]
fn unsuitable_and_refusing_models_are_listed_with_their_reasons() {
    let contest = Contest {
        parameters: parameters(json!({"n_neighbors": 500})),
        ..of(&["knn", "knn-classifier"])
    };
    let comparison = compare(&numbers(&Sample::training()), &contest, &Context::new()).unwrap();
    assert_eq!(
        comparison.models.iter().map(|standing| standing.model).collect::<Vec<_>>(),
        ["linear", "constant"]
    );
    let [classifier, knn] = &comparison.skipped[..] else { panic!("{:?}", comparison.skipped) };
    assert!(classifier.reason.contains("classes") && knn.reason.contains("n_neighbors"), "{knn:?}");
}

#[test]
fn slips_are_errors() {
    let sample = Sample::training();
    let kind =
        |data: &Dataset<'_>, contest| compare(data, &contest, &Context::new()).unwrap_err().kind();
    assert_eq!(kind(&numbers(&sample), of(&["kernal"])), ErrorKind::Parameter);
    let unknown = Contest { parameters: parameters(json!({"bandwith": 1})), ..of(&[]) };
    assert_eq!(kind(&numbers(&sample), unknown), ErrorKind::Parameter);
    assert_eq!(kind(&Dataset::new(&[1.0], &[2.0]).unwrap(), of(&[])), ErrorKind::Data);
}
