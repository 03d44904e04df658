//! Reading a space from a JSON file in the format of ECSTATIC.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use pixelfuzz_harness::Result;
use pixelfuzz_models::dot::ParseError;
use pixelfuzz_models::space::{NUMBERS, Order, Setting};
use pixelfuzz_store::json::check_version;
use pixelfuzz_store::user_file;
use serde_json::Value;

use super::space::{ANY_LEVEL, LEVEL, Passing, Space};

const VERSION: u32 = 1;
/// Every pair of an option's levels is compared, so their number is limited.
const MOST_LEVELS: usize = 64;

const EXAMPLE: &str = r#"A space looks like this:
{"options": [{"name": "deep", "levels": ["no", "yes"], "default": "no",
              "orders": [{"left": "yes", "order": "MST", "right": "no"}]}]}"#;

type Parsed<T> = std::result::Result<T, String>;

/// People write numbers and truth values with and without quotes.
fn scalar(value: &Value, what: &str) -> Parsed<String> {
    match value {
        Value::String(text) if !text.contains('\0') => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        Value::Null => Err(format!("{what} is missing")),
        _ => Err(format!("{what} must be a text or a number")),
    }
}

fn list<'a>(value: &'a Value, what: &str) -> Parsed<&'a [Value]> {
    match value {
        Value::Array(all) => Ok(all),
        Value::Null => Ok(&[]),
        _ => Err(format!("`{what}` must be a list in square brackets")),
    }
}

fn level_among(levels: &[String], value: &Value, what: &str) -> Parsed<String> {
    let written = scalar(value, what)?;
    let exact = levels.iter().find(|level| **level == written);
    let loose = levels.iter().find(|one| one.eq_ignore_ascii_case(&written));
    let unknown = format!(
        "{what} is `{written}`, but its levels are {}",
        levels.join(", ")
    );
    exact.or(loose).cloned().ok_or(unknown)
}

fn scalars(value: &Value, name: &str, what: &str) -> Parsed<Vec<String>> {
    let items = list(value, name)?.iter();
    items.map(|item| scalar(item, what)).collect()
}

fn range_of(option: &Value, default: Option<i64>) -> Parsed<std::ops::RangeInclusive<i64>> {
    let bound = |name: &str, alias: &str| {
        let Some(value) = option.get(name).or(option.get(alias)) else {
            return Ok(None);
        };
        let number = scalar(value, name)?.trim().parse::<i64>().map(Some);
        number.map_err(|_| format!("{name} must be a whole number"))
    };
    let least = bound("minValue", "min_value")?;
    let most = bound("maxValue", "max_value")?;
    let usual = default.or(least).or(most).unwrap_or(1);
    let range = least.unwrap_or(usual.min(1))
        ..=most.unwrap_or(usual.saturating_mul(2).max(usual.saturating_add(10)));
    if range.is_empty() {
        Err("its minValue is above its maxValue".into())
    } else {
        Ok(range)
    }
}

fn order_of(order: &Value, levels: &[String]) -> Parsed<(String, Order, String)> {
    let word = scalar(&order["order"], "the `order` of an order")?;
    let upper = word.to_uppercase();
    let listed = Order::ALL
        .iter()
        .find(|one| one.1 == upper)
        .map(|one| one.0);
    let known = listed.or(upper.starts_with("EQUAL").then_some(Order::Equal));
    let known = known.ok_or(format!("`{word}` is not one of the orders MST, MPT and EQ"))?;
    let side = |key| level_among(levels, &order[key], &format!("the `{key}` of an order"));
    Ok((side("left")?, known, side("right")?))
}

/// Reads an option's levels and orders. Also returns every name that may stand for one of its levels.
fn setting_of(name: String, option: &Value) -> Parsed<(Setting, Vec<String>)> {
    let mut levels = scalars(&option["levels"], "levels", "a level")?;
    let has = |level: &str| levels.iter().any(|known| known == level);
    let has_numbers = match option["type"].as_str().map(str::to_lowercase) {
        Some(kind) if kind.starts_with("int") => levels.is_empty() || NUMBERS.into_iter().any(has),
        Some(kind) if kind.starts_with("enum") || kind.starts_with("bool") => false,
        Some(kind) => return Err(format!("its type is `{kind}`, and not enum or integer")),
        None => NUMBERS.into_iter().all(has),
    };
    levels.retain(|level| !(has_numbers && NUMBERS.contains(&level.as_str())));
    if levels.len() > MOST_LEVELS || (levels.is_empty() && !has_numbers) {
        return Err(format!("it must have 1 to {MOST_LEVELS} `levels`"));
    }
    let mut seen = HashSet::new();
    if let Some(twice) = levels.iter().find(|level| !seen.insert(*level)) {
        return Err(format!("it has the level `{twice}` twice"));
    }
    let (named, default) = (levels.clone(), &option["default"]);
    let number = scalar(default, "")
        .ok()
        .filter(|text| has_numbers && !named.contains(text))
        .and_then(|text| text.trim().parse::<i64>().ok());
    let range = has_numbers.then(|| range_of(option, number)).transpose()?;
    let default = match (number, &range) {
        (Some(number), Some(range)) if range.contains(&number) => number.to_string(),
        (Some(number), _) => {
            return Err(format!(
                "its default, {number}, is not between minValue and maxValue"
            ));
        }
        (_, Some(range)) if default.is_null() => range.start().to_string(),
        _ if default.is_null() => named[0].clone(),
        (_, Some(_)) => level_among(&named, default, "")
            .map_err(|_| "its default must be a number or one of its other levels")?,
        _ => level_among(&named, default, "its default")?,
    };
    if has_numbers {
        levels.extend(NUMBERS.map(String::from));
    }
    let orders = list(&option["orders"], "orders")?
        .iter()
        .map(|order| order_of(order, &levels))
        .collect::<Parsed<_>>()?;
    let setting = Setting {
        name,
        named,
        range,
        default,
        orders,
    };
    if let Some((left, order, right)) = setting.contradiction() {
        return Err(format!(
            "its orders contradict each other: from `{left} {} {right}` \
             they lead in a circle (EQ says that two levels have equal results)",
            Order::ALL[*order as usize].1
        ));
    }
    Ok((setting, levels))
}

/// Reads `args` or `env`. Each level has a list, a text that is split as by a shell, or an object
/// of variables.
fn words_by_level(
    option: &Value,
    key: &str,
    setting: &Setting,
    levels: &[String],
) -> Parsed<BTreeMap<String, Vec<String>>> {
    let Some(table) = option.get(key) else {
        return Ok(BTreeMap::new());
    };
    let table = table.as_object().ok_or(format!(
        "`{key}` must give each level its own, as in {{\"LEVEL\": [...]}}"
    ))?;
    let entry = |(level, value): (&String, &Value)| {
        let what = format!("the `{key}` of {level}");
        let words: Vec<_> = match value {
            Value::String(text) => shlex::split(text).ok_or(format!("{what} has an open quote"))?,
            Value::Object(pairs) if key == "env" => pairs
                .iter()
                .map(|(name, value)| Ok(format!("{name}={}", scalar(value, &what)?)))
                .collect::<Parsed<_>>()?,
            _ => scalars(value, &what, &what)?,
        };
        let is_pair = |word: &String| word.find('=').is_some_and(|offset| offset > 0);
        if key == "env" && !words.iter().all(is_pair) {
            return Err(format!("{what} must be like {{\"NAME\": \"VALUE\"}}"));
        }
        let number = level.parse().ok().zip(setting.range.as_ref());
        if level == ANY_LEVEL || number.is_some_and(|(number, range)| range.contains(&number)) {
            return Ok((level.clone(), words));
        }
        let what = format!("a level in its `{key}`");
        Ok((level_among(levels, &level.as_str().into(), &what)?, words))
    };
    table.iter().map(entry).collect()
}

/// The arguments of an option that has neither `args` nor `env`, as ECSTATIC's runner for the `tool`
/// passes them.
fn usual_arguments(option: &Value, setting: &Setting, tool: &str) -> BTreeMap<String, Vec<String>> {
    let (name, tags) = (&setting.name, &option["tags"]);
    let tags = tags
        .as_array()
        .map_or(std::slice::from_ref(tags), |all| all);
    let phases = tags
        .iter()
        .filter_map(|tag| tag.as_str()?.strip_prefix("phase "));
    let in_phase = |phase: &str| ["-p".into(), phase.trim().into(), format!("{name}:{LEVEL}")];
    let in_phases: Vec<_> = phases.flat_map(in_phase).collect();
    if !in_phases.is_empty() {
        return BTreeMap::from([(ANY_LEVEL.into(), in_phases)]);
    }
    let flag = format!("--{name}");
    let mut all = BTreeMap::from([(ANY_LEVEL.into(), vec![flag.clone(), LEVEL.into()])]);
    // FlowDroid's space has the level DEFAULT, which FlowDroid itself does not know.
    let omits_defaults = tool.eq_ignore_ascii_case("FlowDroid");
    for level in setting.named.iter().chain([&setting.default]) {
        let is = |word| level.eq_ignore_ascii_case(word);
        if is("true") {
            all.insert(level.clone(), vec![flag.clone()]);
        } else if is("false") || (omits_defaults && (is("default") || *level == setting.default)) {
            all.insert(level.clone(), Vec::new());
        }
    }
    all
}

fn option_of(name: String, option: &Value, tool: &str) -> Parsed<(Setting, Passing)> {
    let (setting, levels) = setting_of(name, option)?;
    let mut passing = Passing {
        arguments: words_by_level(option, "args", &setting, &levels)?,
        variables: words_by_level(option, "env", &setting, &levels)?,
    };
    if option.get("args").or(option.get("env")).is_none() {
        passing.arguments = usual_arguments(option, &setting, tool);
    }
    Ok((setting, passing))
}

/// The line and the value of each `"name"` after `"options"`. The JSON parser keeps no line
/// numbers.
fn names_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let start = text.find("\"options\"").unwrap_or(text.len());
    let line = |at: usize| text[..at].matches('\n').count() + 1;
    let found = text
        .match_indices("\"name\"")
        .filter(move |(at, _)| *at > start);
    found.filter_map(move |(at, _)| Some((line(at), text[at..].split('"').nth(3)?)))
}

/// Parses the text of a space.
pub fn parse_space(text: &str) -> std::result::Result<Space, ParseError> {
    let whole: Value = serde_json::from_str(text).map_err(|error| {
        let mut mistake = user_file::json_mistake(&error);
        let before = names_in(text).take_while(|(line, _)| *line <= mistake.line);
        if let Some((_, name)) = before.last() {
            mistake.cause = format!("in or after the option `{name}`: {}", mistake.cause);
        }
        mistake
    })?;
    let in_file = |cause| ParseError { line: 1, cause };
    check_version(whole["version"].as_u64(), VERSION).map_err(in_file)?;
    let (mut settings, mut passings, mut names) = (Vec::new(), Vec::new(), HashSet::new());
    let options = list(&whole["options"], "options").map_err(in_file)?;
    for (index, option) in options.iter().enumerate() {
        let what = format!("the name of option {}", index + 1);
        let name = scalar(&option["name"], &what).map_err(in_file)?;
        let read = if names.insert(name.clone()) {
            option_of(
                name.clone(),
                option,
                whole["name"].as_str().unwrap_or_default(),
            )
        } else {
            Err("it is declared twice".into())
        };
        let (setting, passing) = read.map_err(|cause| ParseError {
            line: names_in(text).nth(index).map_or(1, |(line, _)| line),
            cause: format!("the option `{name}`: {cause}"),
        })?;
        settings.push(setting);
        passings.push(passing);
    }
    if settings.iter().all(|setting| setting.orders.is_empty()) {
        let cause = "none of its `options` has `orders`, so there is nothing to check";
        return Err(in_file(cause.into()));
    }
    Ok(Space { settings, passings })
}

/// Reads a space from a file.
pub fn load_space(path: &Path) -> Result<Space> {
    user_file::load(path, parse_space, EXAMPLE)
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use super::super::space::OPTIONS;
    use super::*;

    fn parse(option: &str) -> std::result::Result<Space, ParseError> {
        parse_for("tool", option)
    }

    fn parse_for(tool: &str, option: &str) -> std::result::Result<Space, ParseError> {
        let first = r#"{"name": "deep", "levels": [false, true], "orders": [{"left": true, "order": "MST", "right": "FALSE"}]}"#;
        parse_space(&format!(
            "{{\"name\": \"{tool}\", \"options\": [\n{first},\n{{\"name\": \"x\", {option}}}]}}"
        ))
    }

    #[test]
    fn a_level_is_passed_as_the_file_says() {
        let space = parse(r#""levels": ["-1", "i", "i-1"], "default": "5", "min_value": -1, "maxValue": "9", "args": {"i": "-k '@level s'", "-1": []}, "env": {"*": {"X": "@level"}}"#).unwrap();
        let pattern = ["a", OPTIONS, "b @options"].map(OsString::from);
        let command = |levels| space.command(&pattern, levels).join("|".as_ref());
        let (usual, other) = (
            &space.default_configuration(),
            &vec!["true".into(), "-1".into()],
        );
        assert_eq!(command(usual), "a|-k|5 s|b -k '5 s'");
        assert_eq!(command(other), "a|--deep|b --deep");
        assert_eq!(space.environment(usual), [("X".into(), "5".into())]);
    }

    #[test]
    fn a_level_is_otherwise_passed_as_by_ecstatic() {
        let truths = r#""levels": ["TRUE", "False"]"#;
        for (tool, option, expected) in [
            ("", truths.into(), "--x|"),
            (
                "",
                r#""levels": ["a", "DEFAULT"]"#.into(),
                "--x a|--x DEFAULT",
            ),
            (
                "FlowDroid",
                r#""levels": ["a", "DEFAULT", "b"]"#.into(),
                "||--x b",
            ),
            ("", format!(r#"{truths}, "tags": ["unsound"]"#), "--x|"),
            (
                "",
                format!(r#"{truths}, "tags": ["a", "phase cg.spark"]"#),
                "-p cg.spark x:TRUE|-p cg.spark x:False",
            ),
            (
                "",
                format!(r#"{truths}, "tags": ["phase cg"], "args": {{"*": "-x @level"}}"#),
                "-x TRUE|-x False",
            ),
            ("", format!(r#"{truths}, "env": {{}}"#), "|"),
        ] {
            let space = parse_for(tool, &option).unwrap();
            let pass = |level: &String| {
                let words = space.command(&[OPTIONS.into()], &vec!["false".into(), level.clone()]);
                words.join(" ".as_ref()).into_string().unwrap()
            };
            let all: Vec<_> = space.settings[1].named.iter().map(pass).collect();
            assert_eq!(all.join("|"), expected, "{option}");
        }
    }

    #[test]
    fn a_mistake_names_its_option_and_its_line() {
        for (option, cause) in [
            (
                r#""levels": ["a", "b"], "default": "c""#,
                "its levels are a, b",
            ),
            (
                r#""levels": ["a"], "orders": [{"left": "a", "order": "MPT", "right": "z"}]"#,
                "`z`",
            ),
            (
                r#""levels": ["a", "b"], "orders": [{"left": "a", "order": "MST", "right": "b"}, {"left": "b", "order": "MST", "right": "a"}]"#,
                "contradict",
            ),
            (r#""levels": ["a"], "args": {"b": []}"#, "in its `args`"),
            (
                r#""type": "integer", "default": 0, "minValue": 1"#,
                "not between",
            ),
            (r#""levels": ["a" "b"]"#, "expected `,`"),
        ] {
            let mistake = parse(option).err().unwrap();
            let (line, message) = (mistake.line, mistake.cause);
            assert!(
                line == 3 && message.contains("option `x`") && message.contains(cause),
                "{line}: {message}"
            );
        }
    }
}
