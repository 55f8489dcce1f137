//! One declared parameter: the values that it takes, and how to read one from text.

use crate::base::error::{Error, Result};
use serde_json::{Map, Value};

/// Parameters by name, as JSON values.
pub type Parameters = Map<String, Value>;

/// A kind of value that a parameter takes.
#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    /// No value: `None` in Python.
    Null,
    /// True or false.
    Boolean,
    /// A whole number.
    Integer,
    /// Any finite number.
    Number,
    /// Any text.
    Text,
    /// This very word.
    Word(String),
    /// A list, each item of one of these shapes.
    List(Vec<Shape>),
    /// Column names, each with a value of one of these shapes.
    Mapping(Vec<Shape>),
}

/// One end of a parameter's range.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limit {
    /// Where the range ends.
    pub value: f64,
    /// Whether the end itself is allowed.
    pub inclusive: bool,
}

/// A parameter of a model, as its declaration gives it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in code. The shell's flag has hyphens for the underscores.
    pub name: String,
    /// What it does, in a sentence or two.
    pub help: String,
    /// Its value when none is given.
    pub default: Value,
    /// The kinds of value that it takes.
    pub shapes: Vec<Shape>,
    /// The lower limit of every number in its value.
    pub minimum: Option<Limit>,
    /// The upper limit of every number in its value.
    pub maximum: Option<Limit>,
    /// Whether every model takes it, as they all take `missing`.
    pub common: bool,
}

impl Parameter {
    /// Reads a property of a JSON schema whose subschemas are inline.
    pub(crate) fn from_schema(name: &str, schema: &Value, default: Value, common: bool) -> Self {
        let limit = |inclusive: &str, exclusive: &str| {
            let end =
                |key: &str, inclusive| Some(Limit { value: schema[key].as_f64()?, inclusive });
            end(exclusive, false).or_else(|| end(inclusive, true))
        };
        let help = schema["description"].as_str().unwrap_or_default();
        Self {
            name: name.to_owned(),
            help: help.split_whitespace().collect::<Vec<_>>().join(" "),
            default,
            shapes: shapes_of(schema),
            minimum: limit("minimum", "exclusiveMinimum"),
            maximum: limit("maximum", "exclusiveMaximum"),
            common,
        }
    }

    /// Fails, saying what is allowed, unless the parameter can take `value`.
    pub fn check(&self, value: &Value) -> Result<()> {
        if self.fits(&self.shapes, value) { Ok(()) } else { Err(self.refusal(value)) }
    }

    /// Reads a value as it is typed in the shell: `5`, `auto`, `0.1,1,10`, `size=300,beds=1`, or, for
    /// a mapping to lists, `cut=Fair,Good,color=J,I`.
    pub fn parse(&self, text: &str) -> Result<Value> {
        let value = parse_as(&self.shapes, text).ok_or_else(|| self.refusal(&text.into()))?;
        self.check(&value).map(|()| value)
    }

    /// The values that it takes, in words: `"auto", a number above 0, or a list of such numbers`.
    pub fn describe_values(&self) -> String {
        let limits = [(self.minimum, "at least", "above"), (self.maximum, "at most", "below")];
        let limits = limits.iter().filter_map(|(limit, inclusive, exclusive)| {
            limit.map(|limit| {
                format!("{} {}", if limit.inclusive { inclusive } else { exclusive }, limit.value)
            })
        });
        let range = limits.collect::<Vec<_>>().join(" and ");
        let range = if range.is_empty() { range } else { format!(" ({range})") };
        let is_text = |items: &[Shape]| items.contains(&Shape::Text);
        let phrase = |shape: &Shape| match shape {
            Shape::Null => None,
            Shape::Boolean => Some("true or false".to_owned()),
            Shape::Integer => Some(format!("a whole number{range}")),
            Shape::Number => Some(format!("a number{range}")),
            Shape::Text => Some("text".to_owned()),
            Shape::Word(word) => Some(format!("{word:?}")),
            Shape::List(items) => {
                Some(if is_text(items) { "a list of columns" } else { "a list of them" }.to_owned())
            }
            Shape::Mapping(values) if matches!(values[..], [Shape::List(_)]) => {
                Some("a list of levels for each column".to_owned())
            }
            Shape::Mapping(_) => Some("one for each column".to_owned()),
        };
        let mut phrases: Vec<String> = self.shapes.iter().filter_map(phrase).collect();
        let last = phrases.pop().unwrap_or_default();
        if phrases.is_empty() { last } else { format!("{} or {last}", phrases.join(", ")) }
    }

    fn refusal(&self, value: &Value) -> Error {
        // JSON has no NaN or infinity, and both arrive as null.
        let found =
            if value.is_null() { "empty, NaN or infinite".to_owned() } else { value.to_string() };
        Error::parameter(format!("`{}` cannot be {found}", self.name))
            .with_help(format!("give {}", self.describe_values()))
    }

    fn fits(&self, shapes: &[Shape], value: &Value) -> bool {
        let within = |number: f64| {
            self.minimum.is_none_or(|limit| {
                number > limit.value || (limit.inclusive && number == limit.value)
            }) && self.maximum.is_none_or(|limit| {
                number < limit.value || (limit.inclusive && number == limit.value)
            })
        };
        shapes.iter().any(|shape| match (shape, value) {
            (Shape::Null, Value::Null)
            | (Shape::Boolean, Value::Bool(_))
            | (Shape::Text, Value::String(_)) => true,
            (Shape::Integer, Value::Number(number)) => {
                !number.is_f64() && number.as_f64().is_some_and(within)
            }
            (Shape::Number, Value::Number(number)) => number.as_f64().is_some_and(within),
            (Shape::Word(word), Value::String(text)) => word == text,
            (Shape::List(items), Value::Array(list)) => {
                (!list.is_empty() || items.contains(&Shape::Text))
                    && list.iter().all(|item| self.fits(items, item))
            }
            (Shape::Mapping(values), Value::Object(map)) => {
                map.values().all(|value| self.fits(values, value))
            }
            _ => false,
        })
    }
}

fn shapes_of(schema: &Value) -> Vec<Shape> {
    if let Some(alternatives) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return alternatives.iter().flat_map(shapes_of).collect();
    }
    let one_or_many =
        |value: &'_ Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    if let Some(words) = schema.get("enum").or(schema.get("const")) {
        return one_or_many(words)
            .iter()
            .map(|word| word.as_str().map_or(Shape::Null, |word| Shape::Word(word.to_owned())))
            .collect();
    }
    let shape = |kind: Value| match kind.as_str() {
        Some("boolean") => Shape::Boolean,
        Some("integer") => Shape::Integer,
        Some("number") => Shape::Number,
        Some("string") => Shape::Text,
        Some("array") => Shape::List(shapes_of(&schema["items"])),
        Some("object") => Shape::Mapping(shapes_of(&schema["additionalProperties"])),
        _ => Shape::Null,
    };
    one_or_many(&schema["type"]).into_iter().map(shape).collect()
}

fn parse_as(shapes: &[Shape], text: &str) -> Option<Value> {
    let text = text.trim();
    shapes.iter().find_map(|shape| match shape {
        Shape::Null => None,
        Shape::Boolean => text.parse::<bool>().ok().map(Value::from),
        Shape::Integer => text
            .parse::<u64>()
            .map(Value::from)
            .or_else(|_| text.parse::<i64>().map(Value::from))
            .ok(),
        Shape::Number => text.parse::<f64>().ok().map(Value::from),
        Shape::Text => Some(text.into()),
        Shape::Word(word) => word.eq_ignore_ascii_case(text).then(|| word.as_str().into()),
        Shape::List(items) => text.split(',').map(|item| parse_as(items, item)).collect(),
        Shape::Mapping(values) => {
            // A piece without `=` continues the list of the name before it.
            let mut entries: Vec<(&str, String)> = Vec::new();
            for piece in text.split(',') {
                match piece.split_once('=') {
                    Some((name, value)) => entries.push((name.trim(), value.to_owned())),
                    None => entries.last_mut()?.1 += &format!(",{piece}"),
                }
            }
            entries
                .into_iter()
                .map(|(name, value)| Some((name, parse_as(values, &value)?)))
                .collect()
        }
    })
}
