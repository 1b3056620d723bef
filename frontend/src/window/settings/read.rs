//! Reading settings as people type them. Each value stands or falls alone.

use anyhow::{Result, anyhow, bail, ensure};
use toml::{Table, Value};

use super::{Settings, VERSION};
use crate::window::controls::{Bindings, Choices};

/// Each line that is not TOML costs another reading of the file.
const MOST_FAULTY_LINES: usize = 200;

/// The settings, and a line for each value that was set aside.
pub fn parse(text: &str) -> Result<(Settings, Vec<String>)> {
    let mut faults = Vec::new();
    let typed = table(text, &mut faults)?;
    let defaults = Table::try_from(Settings::default())?;
    let mut kept = Table::new();
    for (key, value) in typed {
        let Some((name, default)) = defaults.iter().find(|(name, _)| plain(name) == plain(&key))
        else {
            kept.insert(key, value);
            continue;
        };
        let is_path = name.starts_with("card");
        let value = match if is_path { value } else { like(value, default) } {
            Value::Table(choices) if default.is_table() => {
                Value::Table(controls(name, choices, text, &mut faults))
            }
            value => value,
        };
        let is_newer = name == "version" && value.as_integer() > Some(VERSION.into());
        ensure!(!is_newer, "the settings are from a newer Twinstep");
        match check(name, &value) {
            Ok(()) => _ = kept.insert(name.clone(), value),
            Err(cause) => faults.push(format!("{}{key}: {cause}", place(text, None, &key))),
        }
    }
    Ok((kept.try_into()?, faults))
}

fn plain(name: &str) -> String {
    name.replace(['_', '-', ' ', '"'], "").to_lowercase()
}

/// `line 3: `, for the first line that sets `key` after the heading of `table`.
fn place(text: &str, table: Option<&str>, key: &str) -> String {
    let is_above = |line: &str| table.is_some_and(|name| !plain(line).contains(name));
    let sets = |line: &str| line.split_once('=').is_some_and(|(name, _)| plain(name) == plain(key));
    let found = (1..).zip(text.lines()).skip_while(|it| is_above(it.1)).find(|it| sets(it.1));
    found.map(|(number, _)| format!("line {number}: ")).unwrap_or_default()
}

/// A value that TOML refuses, such as `16:9` or `True`, is read as if it had quotes. Any other
/// faulty line is left out.
fn table(text: &str, faults: &mut Vec<String>) -> Result<Table> {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let mut quoted = Vec::new();
    for _ in 0..MOST_FAULTY_LINES {
        let text = lines.join("\n");
        let error = match text.parse::<Table>() {
            Ok(table) => return Ok(table),
            Err(error) => error,
        };
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let index = before.filter(|&byte| byte == b'\n').count();
        lines[index] = match lines[index].split_once('=') {
            Some((key, value)) if !quoted.contains(&index) => {
                quoted.push(index);
                let value = value.split('#').next().unwrap_or(value).trim();
                format!("{key}= {}", Value::from(value.trim_matches(['"', '\'', '“', '”'])))
            }
            _ => {
                faults.push(format!("line {}: {}", index + 1, error.message().trim()));
                String::new()
            }
        };
    }
    bail!("{}", faults.first().map_or("it is not TOML", String::as_str))
}

/// `value` in the type and the case of `default`, if it can be had so.
fn like(value: Value, default: &Value) -> Value {
    let Some(text) = value.as_str().map(|text| text.trim().to_lowercase()) else { return value };
    match default {
        Value::Boolean(_) => text.parse().map_or(value, Value::Boolean),
        Value::Integer(_) => text.parse().map_or(value, Value::Integer),
        _ => Value::String(text),
    }
}

fn check(name: &str, value: &Value) -> Result<()> {
    let alone = Table::from_iter([(name.to_owned(), value.clone())]);
    let settings: Settings = alone.try_into().map_err(|error| anyhow!("{}", error.message()))?;
    ensure!(settings.volume <= 100, "it goes from 0 to 100");
    let largest = twinstep_hle::Renderer::LARGEST_SCALE;
    ensure!((1..=largest).contains(&settings.scale), "it goes from 1 to {largest}");
    Ok(())
}

/// The choices of `[keyboard]` or `[gamepad]` that name an input.
fn controls(device: &str, choices: Table, text: &str, faults: &mut Vec<String>) -> Table {
    let mut kept = Table::new();
    for (control, input) in choices {
        let input = input.as_str().map_or_else(|| input.to_string(), |input| input.trim().into());
        let (choice, none) = (Choices::from([(control.clone(), input.clone())]), Choices::new());
        let (keyboard, gamepad) =
            if device == "keyboard" { (choice, none) } else { (none, choice) };
        match Bindings::new(&keyboard, &gamepad) {
            Ok(_) => _ = kept.insert(control.to_ascii_lowercase(), input.into()),
            Err(cause) => faults.push(format!("{}{cause:#}", place(text, Some(device), &control))),
        }
    }
    kept
}
