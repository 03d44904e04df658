//! The properties that `sanitizer check` can decide, each stated by a flag.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::Args;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::symbolic::{Automaton, Check, Model, Side, TooLarge};
use pixelfuzz_store::user_file;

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

/// The flags that each state a property.
#[derive(Args)]
#[command(next_help_heading = "Properties, of which there may be several (a \
    LIST is a regular expression, or a validator's .dot)")]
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

/// Reads a model from its DOT file.
pub fn load(path: &Path) -> Result<Model> {
    let cure = "Give DOT as `pixelfuzz sanitizer learn` or SFTLearning writes it.";
    user_file::load(path, Model::parse, cure)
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
        let model = load(list.as_ref())?;
        let texts = model.transducer.domain().map_err(too_large)?;
        return Ok((texts, model.wrong_on().map(Into::into)));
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

impl Properties {
    /// The properties that the flags state, in the order in which they are checked.
    pub fn all(&self) -> Result<Vec<Property>> {
        let mut all = Vec::new();
        let mut add = |claim, denial, check, wrong_list| {
            all.push(Property {
                claim,
                denial,
                check,
                wrong_list,
            });
        };
        for path in &self.equals {
            let (name, check) = (path.display(), Check::Equals(load(path)?));
            let denial = format!("Not equal to {name}");
            add(format!("it equals {name}"), denial, check, None);
        }
        if self.idempotent {
            let (claim, denial) = ("it is idempotent", "Not idempotent");
            add(claim.into(), denial.into(), Check::Idempotent, None);
        }
        for path in &self.commutes {
            let (name, check) = (path.display(), Check::Commutes(load(path)?));
            let denial = format!("Does not commute with {name}");
            add(format!("it commutes with {name}"), denial, check, None);
        }
        for (side, noun) in [(Side::Input, "accepted input"), (Side::Output, "output")] {
            let own = usize::from(matches!(side, Side::Output));
            for list in [&self.blacklist_input, &self.blacklist_output][own] {
                let (texts, wrong) = language(list, false)?;
                let claim = format!("no {noun} has a match of '{list}'");
                let denial = format!("An {noun} violates the blacklist '{list}'");
                add(claim, denial, Check::Avoids(side, texts), wrong);
            }
            for list in [&self.whitelist_input, &self.whitelist_output][own] {
                let (texts, wrong) = language(list, true)?;
                let claim = format!("each {noun} matches '{list}'");
                let denial = format!("An {noun} violates the whitelist '{list}'");
                add(
                    claim,
                    denial,
                    Check::Avoids(side, texts.complement()),
                    wrong,
                );
            }
            for list in [&self.whitelist_input_equal, &self.whitelist_output_equal][own] {
                let (texts, wrong) = language(list, true)?;
                let claim = format!("the {noun}s are exactly the matches of '{list}'");
                let denial = format!("The {noun}s differ from the matches of '{list}'");
                add(claim, denial, Check::Is(side, texts), wrong);
            }
            for lengths in [&self.input_length, &self.output_length][own] {
                let texts = Automaton::of_lengths(lengths).map_err(too_large)?;
                let claim = format!("each {noun} has {}", in_words(lengths));
                let denial = format!("An {noun} fails to have {}", in_words(lengths));
                add(claim, denial, Check::Avoids(side, texts.complement()), None);
            }
            for lengths in [&self.input_length_not, &self.output_length_not][own] {
                let texts = Automaton::of_lengths(lengths).map_err(too_large)?;
                let claim = format!("no {noun} has {}", in_words(lengths));
                let denial = format!("An {noun} has {}, which is forbidden", in_words(lengths));
                add(claim, denial, Check::Avoids(side, texts), None);
            }
        }
        for text in &self.bad_output {
            let texts = Automaton::of_text(text).map_err(too_large)?;
            let claim = format!("no input gives {}", quote(text));
            let denial = "An input gives the bad output".into();
            add(claim, denial, Check::Avoids(Side::Output, texts), None);
        }
        Ok(all)
    }
}
