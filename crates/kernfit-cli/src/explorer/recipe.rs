//! What is to be fitted, and the code that fits it elsewhere.

use super::sheets::Sheet;
use crate::spelling::{flag_name, typed};
use clap::ValueEnum;
use kernfit::{Declaration, Parameters, Task};
use kernfit_io::ReadOptions;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Recipe {
    pub sheet: usize,
    pub target: String,
    pub features: Vec<String>,
    pub model: String,
    pub parameters: Parameters,
}

impl Recipe {
    /// A command for a POSIX shell.
    pub fn shell(&self, sheet: &Sheet, model: &Declaration) -> String {
        let features: Vec<String> =
            self.features.iter().map(|name| name.replace(',', r"\,")).collect();
        let mut flags = vec![
            ("features".to_owned(), features.join(",").into()),
            ("model".to_owned(), model.name.into()),
        ];
        if model.task != Task::Transformation {
            flags.insert(0, ("target".to_owned(), self.target.as_str().into()));
        }
        flags.extend(self.parameters.clone());
        for (name, value) in reading(&sheet.options) {
            let each = value.as_array().cloned().unwrap_or_else(|| vec![value]);
            flags.extend(each.into_iter().map(|value| (name.clone(), value)));
        }
        let flag = |(name, value): &(String, Value)| match (flag_name(name), value) {
            (name, Value::Bool(on)) => format!("--{}{name}", if *on { "" } else { "no-" }),
            (name, _) if typed(value).starts_with('-') => {
                format!("--{name}={}", quoted(&typed(value)))
            }
            (name, _) => format!("--{name} {}", quoted(&typed(value))),
        };
        let flags: Vec<String> = flags.iter().map(flag).collect();
        let folder = if sheet.name.starts_with('-') && sheet.name != "-" { "./" } else { "" };
        format!("kernfit fit {folder}{} {} -o model.kf", quoted(&sheet.name), flags.join(" "))
    }

    pub fn python(&self, sheet: &Sheet, model: &Declaration) -> String {
        let keyword = |(name, value): (&String, &Value)| format!("{name}={}", literal(value));
        let mut options = reading(&sheet.options);
        if options.remove("no_header").is_some() {
            options.insert("header".to_owned(), false.into());
        }
        let file =
            std::iter::once(json!(sheet.name).to_string()).chain(options.iter().map(keyword));
        let settings: Vec<String> = self.parameters.iter().map(keyword).collect();
        let mut lines = vec![
            "import kernfit\nimport pandas as pd\n".to_owned(),
            format!("table = kernfit.read_table({})", file.collect::<Vec<_>>().join(", ")),
        ];
        let used: Vec<&String> = self.features.iter().chain([&self.target]).collect();
        lines.push(format!(
            "table = pd.DataFrame({{name: table[name] for name in {}}})",
            literal(&json!(used))
        ));
        let mut data = format!("table[{}]", literal(&json!(self.features)));
        if model.task != Task::Transformation {
            lines.push(format!("table = table.dropna(subset=[{}])", json!(self.target)));
            data += &format!(", table[{}]", json!(self.target));
        }
        lines.push(format!("model = kernfit.{}({})", model.class, settings.join(", ")));
        lines.push(format!("model.fit({data})"));
        lines.join("\n")
    }
}

/// The options that were given.
fn reading(options: &ReadOptions) -> Parameters {
    fn word(choice: Option<impl ValueEnum>) -> Option<String> {
        Some(choice?.to_possible_value()?.get_name().to_owned())
    }
    let all = [
        ("na", json!((!options.na.is_empty()).then_some(&options.na))),
        ("delimiter", json!(options.delimiter)),
        ("decimal", json!(word(options.decimal))),
        ("date_order", json!(word(options.date_order))),
        ("encoding", json!(options.encoding)),
        ("sheet", json!(options.sheet)),
        ("skip_rows", json!(options.skip_rows)),
        ("skip_footer", json!(options.skip_footer)),
        ("header", json!(options.header.then_some(true))),
        ("no_header", json!(options.no_header.then_some(true))),
    ];
    all.into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

/// One word of a shell command, whatever it holds.
fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.,=/".contains(c);
    if !text.is_empty() && !text.starts_with('=') && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// Python reads JSON's strings and numbers as they stand.
fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(on) => if *on { "True" } else { "False" }.to_owned(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) => {
            let entry =
                |(name, value): (&String, &Value)| format!("{}: {}", json!(name), literal(value));
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
