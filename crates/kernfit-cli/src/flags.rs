//! A flag for each parameter of each model in the catalogue.

use crate::spelling::{flag_name, typed};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use kernfit::{Declaration, Parameter, Parameters, Result, Shape, catalogue};
use serde_json::Value;

/// The parameters that were given, as text: only the model can say what the text means.
#[derive(Debug, Default)]
pub struct ParameterFlags(Vec<(String, String)>);

impl ParameterFlags {
    pub fn parse(&self, model: &Declaration) -> Result<Parameters> {
        let parsed = |(name, text): &(String, String)| {
            Ok((name.clone(), model.parameter(name)?.parse(text)?))
        };
        self.0.iter().map(parsed).collect()
    }

    /// Reads each parameter as the first of `models` that has it would.
    pub fn parse_among(&self, models: &[&Declaration]) -> Result<Parameters> {
        let parsed = |(name, text): &(String, String)| {
            let parameter = models.iter().find_map(|model| model.parameter(name).ok())?;
            Some(parameter.parse(text).map(|value| (name.clone(), value)))
        };
        self.0.iter().filter_map(parsed).collect()
    }
}

/// A parameter's name, and the models that have one of that name.
struct Shared(Vec<(&'static str, &'static Parameter)>);

fn all_parameters() -> Vec<Shared> {
    let mut all: Vec<Shared> = Vec::new();
    for entry in catalogue::models() {
        for parameter in &entry.declaration().parameters {
            match all.iter_mut().find(|shared| shared.first().name == parameter.name) {
                Some(shared) => shared.0.push((entry.name(), parameter)),
                None => all.push(Shared(vec![(entry.name(), parameter)])),
            }
        }
    }
    all
}

impl Shared {
    fn first(&self) -> &'static Parameter {
        self.0[0].1
    }

    fn id(&self) -> String {
        format!("parameter {}", self.first().name)
    }

    fn negation(&self) -> String {
        format!("no {}", self.first().name)
    }

    /// Each distinct description, after the models that it is true of.
    fn long_help(&self) -> String {
        let mut meanings: Vec<(Vec<&str>, String)> = Vec::new();
        for (model, parameter) in &self.0 {
            let meaning = describe(parameter);
            match meanings.iter_mut().find(|(_, known)| *known == meaning) {
                Some((models, _)) => models.push(model),
                None => meanings.push((vec![model], meaning)),
            }
        }
        let line = |(models, meaning): (Vec<&str>, String)| {
            if self.first().common { meaning } else { format!("[{}] {meaning}", models.join(", ")) }
        };
        meanings.into_iter().map(line).collect::<Vec<_>>().join("\n")
    }

    fn arguments(&self) -> Vec<Arg> {
        let (parameter, flag) = (self.first(), flag_name(&self.first().name));
        let (heading, help) = if parameter.common {
            ("Parameters of every model", crate::spelling::respell(&parameter.help))
        } else {
            let models: Vec<&str> = self.0.iter().map(|(model, _)| *model).collect();
            ("Parameters (see `kernfit models NAME`)", format!("For {}", models.join(", ")))
        };
        let argument = |id: String, long: String| Arg::new(id).long(long).help_heading(heading);
        if is_switch(parameter) {
            let on = argument(self.id(), flag.clone()).overrides_with(self.negation());
            let off = argument(self.negation(), format!("no-{flag}"));
            // Only the one that changes something is worth a place in the help.
            let switches = [(on, true), (off, false)].into_iter().map(|(switch, value)| {
                let switch =
                    switch.action(ArgAction::SetTrue).help(&help).long_help(self.long_help());
                switch.hide(self.0.iter().all(|(_, parameter)| parameter.default == value))
            });
            return switches.collect();
        }
        let by_column = |shape: &Shape| match shape {
            Shape::List(items) => items.contains(&Shape::Text),
            _ => matches!(shape, Shape::Mapping(_)),
        };
        let repeats = self.0.iter().any(|(_, parameter)| parameter.shapes.iter().any(by_column));
        let argument = argument(self.id(), flag).value_name("VALUE").allow_negative_numbers(true);
        let action = if repeats { ArgAction::Append } else { ArgAction::Set };
        vec![argument.action(action).help(help).long_help(self.long_help())]
    }

    fn given(&self, matches: &ArgMatches) -> Option<String> {
        if is_switch(self.first()) {
            let on = matches.get_flag(&self.id());
            return (on || matches.get_flag(&self.negation())).then(|| on.to_string());
        }
        Some(matches.get_many::<String>(&self.id())?.cloned().collect::<Vec<_>>().join(","))
    }
}

fn is_switch(parameter: &Parameter) -> bool {
    parameter.shapes == [Shape::Boolean]
}

/// The flag that moves `parameter` from its default.
pub fn usage(parameter: &Parameter) -> String {
    let negation = if is_switch(parameter) && parameter.default == true { "no-" } else { "" };
    format!("--{negation}{}", flag_name(&parameter.name))
}

/// What `parameter` does, what it takes, and its default.
pub fn describe(parameter: &Parameter) -> String {
    let (help, values) = (crate::spelling::respell(&parameter.help), parameter.describe_values());
    match &parameter.default {
        Value::Bool(true) if is_switch(parameter) => {
            format!("{help} On, unless this flag turns it off.")
        }
        Value::Bool(false) if is_switch(parameter) => help,
        Value::Null => format!("{help} Takes {values}."),
        default => format!("{help} Takes {values}. Default: {}.", typed(default)),
    }
}

impl Args for ParameterFlags {
    fn augment_args(command: Command) -> Command {
        command.args(all_parameters().iter().flat_map(Shared::arguments))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ParameterFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |shared: Shared| Some((shared.first().name.clone(), shared.given(matches)?));
        Ok(Self(all_parameters().into_iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
