//! The properties that `sanitizer check` can decide, each stated by a flag.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Args;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::symbolic::{Automaton, Check, Side, TooLarge};

use super::model_file;

const LONGEST: usize = 10_000;

fn parse_lengths(text: &str) -> std::result::Result<RangeInclusive<usize>, String> {
    let (least, most) = text
        .split_once("..")
        .or(text.split_once('-'))
        .unwrap_or((text, text));
    let bound = |text: &str, open| {
        if text.is_empty() {
            Some(open)
        } else {
            text.parse().ok().filter(|number| *number <= LONGEST)
        }
    };
    let range = bound(least, 0)
        .zip(bound(most, usize::MAX))
        .map(|(least, most)| least..=most);
    range
        .filter(|range| !range.is_empty() && !text.is_empty())
        .ok_or(format!(
            "give a number of characters up to {LONGEST}, or a range as in 1..8, ..8 or 1.."
        ))
}

#[derive(Args)]
#[command(next_help_heading = "Properties, of which there may be several (a \
    LIST is a regular expression, or a validator's .dot)")]
/// The flags that each state a property.
#[group(required = true, multiple = true)]
pub struct Properties {
    /// The sanitizer does the same as this specification
    #[arg(long, value_name = "MODEL")]
    equals: Vec<PathBuf>,
    /// A second pass changes nothing
    #[arg(long)]
    idempotent: bool,
    /// The sanitizer may come before or after this other sanitizer
    #[arg(long, value_name = "MODEL")]
    commutes: Vec<PathBuf>,
    /// The sanitizer accepts no input that has a match anywhere
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    blacklist_input: Vec<String>,
    /// No output has a match anywhere
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    blacklist_output: Vec<String>,
    /// The sanitizer accepts only inputs that match whole
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    whitelist_input: Vec<String>,
    /// Each output matches whole
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    whitelist_output: Vec<String>,
    /// The sanitizer accepts exactly the inputs that match whole
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    whitelist_input_equal: Vec<String>,
    /// The sanitizer's outputs are exactly the texts that match whole
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    whitelist_output_equal: Vec<String>,
    /// Each accepted input has this length, as in 8, 1..8 or ..8
    #[arg(long, value_name = "LENGTH", value_parser = parse_lengths)]
    input_length: Vec<RangeInclusive<usize>>,
    /// No accepted input has this length
    #[arg(long, value_name = "LENGTH", value_parser = parse_lengths)]
    input_length_not: Vec<RangeInclusive<usize>>,
    /// Each output has this length
    #[arg(long, value_name = "LENGTH", value_parser = parse_lengths)]
    output_length: Vec<RangeInclusive<usize>>,
    /// No output has this length
    #[arg(long, value_name = "LENGTH", value_parser = parse_lengths)]
    output_length_not: Vec<RangeInclusive<usize>>,
    /// No input gives exactly this output; if one does, it is printed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    bad_output: Vec<String>,
}

pub fn too_large(_: TooLarge) -> Error {
    Error::new(format!(
        "the check needs more than {} states",
        TooLarge::STATES
    ))
    .cure("Try a shorter length, a simpler list, or a model of a smaller alphabet.")
}

/// Reads a list, which is a regular expression or a validator's model. Also returns a text that
/// such a model is known to be wrong on.
fn language(list: &str, is_whole: bool) -> Result<(Automaton, Option<String>)> {
    if list.to_lowercase().strip_suffix(".dot").is_some() && !list.contains("\\.") {
        let model = model_file::load(list.as_ref())?;
        return Ok((model.transducer.domain(), model.wrong_on().map(Into::into)));
    }
    let texts = Automaton::of_pattern(list, is_whole).map_err(|cause| {
        let cure =
            "Give a regular expression, as in '<|>' or '[a-z]+'. Write `\\` before . + * ? ( [ {";
        Error::new(format!("the pattern '{list}' cannot be used: {cause}")).cure(cure)
    })?;
    Ok((texts, None))
}

fn in_words(lengths: &RangeInclusive<usize>) -> String {
    match (*lengths.start(), *lengths.end()) {
        (least, usize::MAX) => format!("a length of {least} or more"),
        (least, most) if least == most => format!("a length of {least}"),
        (least, most) => format!("a length of {least} to {most}"),
    }
}

/// A claim about a model, and the check that decides it.
pub struct Property {
    /// The sentence that is true if it holds.
    pub(super) claim: String,
    /// The heading of a counterexample.
    pub(super) denial: String,
    pub(super) check: Check,
    /// A text that the model of its list is wrong on.
    pub(super) wrong_list: Option<String>,
}

impl Property {
    fn new(claim: String, denial: String, check: Check) -> Self {
        Self {
            claim,
            denial,
            check,
            wrong_list: None,
        }
    }
}

/// The properties of the inputs that are accepted, or of the outputs.
fn of_side(
    side: Side,
    [black, white, exact]: [&[String]; 3],
    [wanted, unwanted]: [&[RangeInclusive<usize>]; 2],
) -> Result<Vec<Property>> {
    let noun = match side {
        Side::Input => "accepted input",
        Side::Output => "output",
    };
    let mut all = Vec::new();
    for list in black {
        let (texts, wrong_list) = language(list, false)?;
        all.push(Property {
            claim: format!("no {noun} has a match of '{list}'"),
            denial: format!("An {noun} violates the blacklist '{list}'"),
            check: Check::Avoids(side, texts),
            wrong_list,
        });
    }
    for list in white {
        let (texts, wrong_list) = language(list, true)?;
        all.push(Property {
            claim: format!("each {noun} matches '{list}'"),
            denial: format!("An {noun} violates the whitelist '{list}'"),
            check: Check::Avoids(side, texts.complement()),
            wrong_list,
        });
    }
    for list in exact {
        let (texts, wrong_list) = language(list, true)?;
        all.push(Property {
            claim: format!("the {noun}s are exactly the matches of '{list}'"),
            denial: format!("The {noun}s differ from the matches of '{list}'"),
            check: Check::Is(side, texts),
            wrong_list,
        });
    }
    for lengths in wanted {
        let texts = Automaton::of_lengths(lengths).map_err(too_large)?;
        all.push(Property::new(
            format!("each {noun} has {}", in_words(lengths)),
            format!("An {noun} fails to have {}", in_words(lengths)),
            Check::Avoids(side, texts.complement()),
        ));
    }
    for lengths in unwanted {
        all.push(Property::new(
            format!("no {noun} has {}", in_words(lengths)),
            format!("An {noun} has {}, which is forbidden", in_words(lengths)),
            Check::Avoids(side, Automaton::of_lengths(lengths).map_err(too_large)?),
        ));
    }
    Ok(all)
}

impl Properties {
    /// The properties that the flags state, in the order in which they are checked.
    pub fn all(&self) -> Result<Vec<Property>> {
        let mut all = Vec::new();
        for path in &self.equals {
            all.push(Property::new(
                format!("it equals {}", path.display()),
                format!("Not equal to {}", path.display()),
                Check::Equals(model_file::load(path)?),
            ));
        }
        all.extend(self.idempotent.then(|| {
            let (claim, denial) = ("it is idempotent", "Not idempotent");
            Property::new(claim.into(), denial.into(), Check::Idempotent)
        }));
        for path in &self.commutes {
            all.push(Property::new(
                format!("it commutes with {}", path.display()),
                format!("Does not commute with {}", path.display()),
                Check::Commutes(model_file::load(path)?),
            ));
        }
        all.extend(of_side(
            Side::Input,
            [
                &self.blacklist_input,
                &self.whitelist_input,
                &self.whitelist_input_equal,
            ],
            [&self.input_length, &self.input_length_not],
        )?);
        all.extend(of_side(
            Side::Output,
            [
                &self.blacklist_output,
                &self.whitelist_output,
                &self.whitelist_output_equal,
            ],
            [&self.output_length, &self.output_length_not],
        )?);
        for text in &self.bad_output {
            all.push(Property::new(
                format!("no input gives {}", quote(text)),
                "An input gives the bad output".into(),
                Check::Avoids(Side::Output, Automaton::of_text(text).map_err(too_large)?),
            ));
        }
        Ok(all)
    }
}
