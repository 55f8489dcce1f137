//! Every model in the catalogue gets its flags, its help and its columns.

use crate::support::{Folder, assert_has};
use kernfit::{Capability, Task, catalogue};

#[test]
fn every_model_fits_a_real_table_and_answers_for_each_row() {
    let folder = Folder::new();
    for model in catalogue::models().iter().map(catalogue::Entry::declaration) {
        let (target, verb) = match model.task {
            Task::Regression => ("--target body_mass_g", "predict"),
            Task::Classification => ("--target species", "predict"),
            Task::Transformation => ("", "transform"),
        };
        let name = model.name;
        let fitted =
            folder.json(&format!("fit penguins.csv {target} --model {name} --folds 2 -o m.kf"));
        assert_eq!(fitted["model"], name);
        assert_eq!(folder.json("show m.kf"), fitted, "{name}");
        assert_has(&folder.output("show m.kf"), &[name, "bill_length_mm"]);

        let extras = [
            (Capability::Interval, "--interval 0.9", ",lower,upper"),
            (Capability::MeanInterval, "--mean-interval 0.9", ",mean_lower,mean_upper"),
            (Capability::Deviation, "--std", ",std"),
            (Capability::Probability, "--probabilities", ",probability[Adelie],"),
            (Capability::Decision, "--decision", ",decision["),
            (Capability::Neighbors, "--neighbors 2", ",distance1,distance2,row1,row2"),
        ];
        let (flags, headings): (Vec<_>, Vec<_>) = extras
            .into_iter()
            .filter(|extra| model.offers(extra.0))
            .map(|extra| (extra.1, extra.2))
            .unzip();
        let answers = folder.output(&format!("{verb} m.kf penguins.csv {}", flags.join(" ")));
        assert_eq!(answers.lines().count(), 345, "{name}");
        assert_has(answers.lines().next().unwrap(), &headings);
        if model.task == Task::Classification {
            assert!(answers.lines().nth(1).unwrap().starts_with("Adelie"), "{name}");
            assert!(folder.json("score m.kf penguins.csv")["accuracy"].as_f64().unwrap() > 0.9);
        }
    }
}

#[test]
fn every_parameter_is_in_the_help() {
    let folder = Folder::new();
    let (list, help, completions) =
        (folder.output("models"), folder.output("fit --help"), folder.output("completions bash"));
    for model in catalogue::models().iter().map(catalogue::Entry::declaration) {
        assert_has(&list, &[model.name]);
        let page = folder.output(&format!("models {}", model.name));
        for parameter in &model.parameters {
            assert!(!parameter.help.is_empty(), "{} of {}", parameter.name, model.name);
            let flag = format!("-{}", parameter.name.replace('_', "-"));
            [&page, &help, &completions].into_iter().for_each(|text| assert_has(text, &[&flag]));
        }
    }
}
