//! How parameters, their values and lists of columns are spelled in the shell.

use serde_json::Value;

/// `n-neighbors` for `n_neighbors`.
pub fn flag_name(parameter: &str) -> String {
    if parameter == "n_jobs" { "threads".to_owned() } else { parameter.replace('_', "-") }
}

/// A value as it is typed after its flag.
pub fn typed(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(",");
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => joined(items.iter().map(typed).collect()),
        Value::Object(entries) => {
            joined(entries.iter().map(|(name, value)| format!("{name}={}", typed(value))).collect())
        }
        other => other.to_string(),
    }
}

/// Rewrites the parameters in a message from the library, `name` or `name=value` in backticks, as
/// flags. Users' text, which stands in double quotes, is left alone.
pub fn respell(message: &str) -> String {
    let (mut spelled, mut rest) = (String::new(), message);
    while let Some(start) = find_unquoted(rest, '`') {
        let Some(length) = find_unquoted(&rest[start + 1..], '`') else { break };
        let end = start + length + 2;
        spelled += &rest[..start];
        spelled += as_flag(&rest[start + 1..end - 1]).as_deref().unwrap_or(&rest[start..end]);
        rest = &rest[end..];
    }
    spelled + rest
}

fn find_unquoted(text: &str, wanted: char) -> Option<usize> {
    let (mut quoted, mut escaped) = (false, false);
    text.find(|c| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        c == wanted && !quoted
    })
}

fn as_flag(code: &str) -> Option<String> {
    let (name, value) = code.split_once('=').map_or((code, None), |(name, v)| (name, Some(v)));
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return None;
    }
    let flag = flag_name(name);
    Some(match value {
        None | Some("true" | "True") => format!("--{flag}"),
        Some("false" | "False") => format!("--no-{flag}"),
        Some(value) => {
            let bare = |c: char| c.is_alphanumeric() || "_-.,=".contains(c);
            let text = serde_json::from_str(value).map(|value| typed(&value));
            match text {
                Ok(text) if !text.is_empty() && text.chars().all(bare) => {
                    format!("--{flag} {text}")
                }
                // Within double quotes a shell would still expand these.
                Ok(text) if text.contains(['$', '`', '!']) => {
                    format!("--{flag} '{}'", text.replace('\'', r"'\''"))
                }
                Ok(text) => format!("--{flag} {text:?}"),
                Err(_) => format!("--{flag} {value}"),
            }
        }
    })
}

/// The names in lists such as `size,beds`. A comma within a name is written `\,`.
pub fn split_names(lists: &[String]) -> Vec<String> {
    // No argument can hold a NUL.
    let split = |list: &String| -> Vec<String> {
        list.replace(r"\,", "\0").split(',').map(|name| name.replace('\0', ",")).collect()
    };
    lists.iter().flat_map(split).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_become_flags() {
        for (message, spelled) in [
            ("raise `memory_limit`", "raise --memory-limit"),
            (
                r#"pass `missing="drop"` or `n_neighbors=3`"#,
                "pass --missing drop or --n-neighbors 3",
            ),
            (r#"pass `na="call us"`"#, r#"pass --na "call us""#),
            (r#"pass `na="$`x`"`"#, "pass --na '$`x`'"),
            (r#"pass `categorical=["zip"]`"#, "pass --categorical zip"),
            ("pass `fit_intercept=false`", "pass --no-fit-intercept"),
            ("see `kernfit fit -o`", "see `kernfit fit -o`"),
            (r#"column "a`b`\"`c`" lacks `tol`"#, r#"column "a`b`\"`c`" lacks --tol"#),
            ("a lone ` stays", "a lone ` stays"),
        ] {
            assert_eq!(respell(message), spelled);
        }
    }
}
