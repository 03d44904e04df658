//! Reading a space from ECSTATIC's JSON.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::space::{NUMBERS, Order, Setting};
use serde_json::Value;

use super::{ANY_LEVEL, LEVEL, Passing, Space};
use pixelfuzz_store::text_file;

const VERSION: u64 = 1;
/// Each pair of an option's levels is looked at.
const MOST_LEVELS: usize = 64;

const EXAMPLE: &str = r#"A space is like this:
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
    let found = levels.iter().find(|level| **level == written).or_else(|| {
        levels
            .iter()
            .find(|level| level.eq_ignore_ascii_case(&written))
    });
    found.cloned().ok_or_else(|| {
        format!(
            "{what} is `{written}`, but its levels are {}",
            levels.join(", ")
        )
    })
}

fn range_of(option: &Value, default: Option<i64>) -> Parsed<std::ops::RangeInclusive<i64>> {
    let bound = |names: [&str; 2]| {
        let value = names.into_iter().find_map(|name| option.get(name));
        value
            .map(|value| {
                scalar(value, names[0])?
                    .trim()
                    .parse::<i64>()
                    .map_err(|_| format!("{} must be a whole number", names[0]))
            })
            .transpose()
    };
    let (least, most) = (
        bound(["minValue", "min_value"])?,
        bound(["maxValue", "max_value"])?,
    );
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
    let known = Order::ALL
        .into_iter()
        .find(|(_, name, _)| name.eq_ignore_ascii_case(&word))
        .map(|(order, ..)| order);
    let known = known
        .or(word
            .to_uppercase()
            .starts_with("EQUAL")
            .then_some(Order::Equal))
        .ok_or(format!("`{word}` is no order; there are MST, MPT and EQ"))?;
    Ok((
        level_among(levels, &order["left"], "the `left` of an order")?,
        known,
        level_among(levels, &order["right"], "the `right` of an order")?,
    ))
}

/// Also returns all that may stand for a level in the file.
fn setting_of(name: String, option: &Value) -> Parsed<(Setting, Vec<String>)> {
    let mut levels = list(&option["levels"], "levels")?
        .iter()
        .map(|level| scalar(level, "a level"))
        .collect::<Parsed<Vec<_>>>()?;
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
    } else if let Some(twice) = levels
        .iter()
        .enumerate()
        .find(|(index, level)| levels[..*index].contains(level))
    {
        return Err(format!("it has the level `{}` twice", twice.1));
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
    levels.extend(
        NUMBERS
            .into_iter()
            .filter(|_| has_numbers)
            .map(String::from),
    );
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

/// `args` or `env`: for each level a list, a text that is split as by a shell, or names with values.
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
            _ => list(value, &what)?
                .iter()
                .map(|word| scalar(word, &what))
                .collect::<Parsed<_>>()?,
        };
        if key == "env"
            && words
                .iter()
                .any(|word| word.split_once('=').is_none_or(|(name, _)| name.is_empty()))
        {
            return Err(format!("{what} must be like {{\"NAME\": \"VALUE\"}}"));
        }
        let is_own = level == ANY_LEVEL
            || setting
                .range
                .as_ref()
                .is_some_and(|range| level.parse().is_ok_and(|number| range.contains(&number)));
        Ok((
            if is_own {
                level.clone()
            } else {
                level_among(
                    levels,
                    &level.as_str().into(),
                    &format!("a level in its `{key}`"),
                )?
            },
            words,
        ))
    };
    table.iter().map(entry).collect()
}

fn option_of(name: String, option: &Value) -> Parsed<(Setting, Passing)> {
    let (setting, levels) = setting_of(name, option)?;
    let mut passing = Passing {
        arguments: words_by_level(option, "args", &setting, &levels)?,
        variables: words_by_level(option, "env", &setting, &levels)?,
    };
    if option.get("args").or(option.get("env")).is_none() {
        passing.arguments.insert(
            ANY_LEVEL.into(),
            vec![format!("--{}", setting.name), LEVEL.into()],
        );
    }
    Ok((setting, passing))
}

/// The line and the text of each `"name"` from the options on.
fn names_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let start = text.find("\"options\"").unwrap_or(text.len());
    text.match_indices("\"name\"")
        .filter(move |(at, _)| *at > start)
        .filter_map(|(at, _)| {
            Some((
                text[..at].matches('\n').count() + 1,
                text[at..].split('"').nth(3)?,
            ))
        })
}

impl Space {
    /// An error has the line, and the cause.
    pub fn parse(text: &str) -> std::result::Result<Self, (usize, String)> {
        let whole: Value = serde_json::from_str(text).map_err(|error| {
            let mistake = text_file::json_mistake(&error);
            let near = names_in(text)
                .take_while(|(line, _)| *line <= mistake.line)
                .last();
            (
                mistake.line,
                near.map_or(mistake.cause.clone(), |(_, name)| {
                    format!("in or after the option `{name}`: {}", mistake.cause)
                }),
            )
        })?;
        if whole["version"].as_u64() > Some(VERSION) {
            return Err((1, "it is for a newer pixelfuzz".into()));
        }
        let (mut space, mut names) = (
            Self {
                settings: Vec::new(),
                passings: Vec::new(),
            },
            HashSet::new(),
        );
        for (index, option) in list(&whole["options"], "options")
            .map_err(|cause| (1, cause))?
            .iter()
            .enumerate()
        {
            let name = scalar(
                &option["name"],
                &format!("the name of option {}", index + 1),
            )
            .map_err(|cause| (1, cause))?;
            let read = if names.insert(name.clone()) {
                option_of(name.clone(), option)
            } else {
                Err("it is there twice".into())
            };
            let (setting, passing) = read.map_err(|cause| {
                (
                    names_in(text).nth(index).map_or(1, |(line, _)| line),
                    format!("the option `{name}`: {cause}"),
                )
            })?;
            space.settings.push(setting);
            space.passings.push(passing);
        }
        if space
            .settings
            .iter()
            .all(|setting| setting.orders.is_empty())
        {
            return Err((
                1,
                "none of its `options` has `orders`, so there is nothing to check".into(),
            ));
        }
        Ok(space)
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&text_file::read(path)?).map_err(|(line, cause)| {
            Error::new(format!("{}:{line}: {cause}", path.display())).cure(EXAMPLE)
        })
    }
}
