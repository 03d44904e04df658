//! Telling which character of a text each part of its output comes from.
//!
//! The *draft* of a text is what the subject has written after it, if an ordinary character, a *probe*,
//! follows. Drafts of ever longer starts of a text show what each character adds, and what it takes back
//! of the earlier ones: the `>` of `<script>` takes back seven. The real output shows the same for the
//! end of the text, which is where trimming takes back white space. What is left of each character's
//! additions is its label.

use super::bimachine::Label;
use super::subject::{Step, Subject, SubjectOracle};
use super::{Chars, Term};

/// Few keywords end in these, and few filters touch them.
const PREFERRED_PROBES: &str = "zjqZJ78";
/// Of the alphabet, if those will not do.
const MOST_CANDIDATES: usize = 128;

/// The label of each character of a text, and that of its end, unless it is rejected.
pub type Alignment = (Vec<Label>, Option<Label>);

pub struct Aligner {
    pub probes: [char; 2],
}

fn common_length(one: &str, other: &str) -> usize {
    let same = one
        .bytes()
        .zip(other.bytes())
        .take_while(|(own, others)| own == others);
    one.floor_char_boundary(same.count())
}

/// Each start of a text, from the empty one to the whole.
fn starts(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().map(|(at, _)| &text[..at]).chain([text])
}

/// The output so far, and for each of its characters the place that it comes from and its term.
#[derive(Default)]
struct Draft {
    text: String,
    origins: Vec<(usize, Term)>,
}

impl Draft {
    fn revise(&mut self, revised: &str, place: usize, read: Option<char>) {
        let kept = common_length(&self.text, revised);
        self.origins
            .truncate(self.origins.len() - self.text[kept..].chars().count());
        let added = revised[kept..].chars();
        self.origins
            .extend(added.map(|one| (place, Term::for_output(one, read))));
        self.text.truncate(kept);
        self.text += &revised[kept..];
    }
}

impl Aligner {
    /// Chooses probes that the subject copies, or else ones that it turns into something.
    pub fn new<S: Subject>(oracle: &mut SubjectOracle<S>, alphabet: &Chars) -> Step<Self, S> {
        let preferred = PREFERRED_PROBES
            .chars()
            .filter(|one| alphabet.contains(*one));
        let (mut copied, mut changed) = (Vec::new(), Vec::new());
        for one in preferred.chain(alphabet.iter().take(MOST_CANDIDATES)) {
            match oracle.ask(&one.to_string())? {
                _ if copied.contains(&one) => {}
                Some(output) if output.contains(one) => copied.push(one),
                Some(output) if !output.is_empty() => changed.push(one),
                _ => {}
            }
            if copied.len() == 2 {
                break;
            }
        }
        let mut best = copied.into_iter().chain(changed).chain(alphabet.examples());
        let first = best.next().unwrap_or_default();
        let second = best.find(|one| *one != first).unwrap_or(first);
        Ok(Self {
            probes: [first, second],
        })
    }

    /// The draft of a text, or nothing if the subject rejects it with and without a probe. The error is a
    /// text that must be asked first. `query` is only a buffer.
    fn draft<'a, S>(
        &self,
        oracle: &'a SubjectOracle<S>,
        text: &str,
        query: &mut String,
    ) -> Result<Option<&'a str>, String> {
        let mut output = |probe: Option<char>| {
            text.clone_into(query);
            query.extend(probe);
            (oracle.known.get(query).map(Option::as_deref)).ok_or_else(|| query.clone())
        };
        let [first, second] = self.probes;
        let one = output(Some(first))?;
        let before_first = one.and_then(|output| output.strip_suffix(first));
        // Otherwise the probe may have been dropped after an earlier one of its kind.
        if before_first.is_some() && !text.contains(first) {
            return Ok(before_first);
        }
        let other = output(Some(second))?;
        let before_probe = before_first.or(other.and_then(|output| output.strip_suffix(second)));
        Ok(
            match (
                before_probe.filter(|_| one != other || first == second),
                one.zip(other),
            ) {
                (Some(draft), _) => Some(draft),
                (None, Some((one, other))) => Some(&one[..common_length(one, other)]),
                (None, None) => output(None)?,
            },
        )
    }

    /// The origins of a text's output, and whether it is accepted. The error has texts that must be asked first.
    fn origins<S>(
        &self,
        oracle: &SubjectOracle<S>,
        text: &str,
    ) -> Result<(Draft, bool), Vec<String>> {
        let (mut draft, mut missing, mut query) = (Draft::default(), Vec::new(), String::new());
        for (count, start) in starts(text).enumerate() {
            // What comes before the first character counts as part of it.
            let (place, read) = (count.saturating_sub(1), start.chars().next_back());
            match self.draft(oracle, start, &mut query) {
                Ok(Some(revised)) => draft.revise(revised, place, read),
                // Until the subject accepts again, it is taken to copy.
                Ok(None) => {
                    draft.text.extend(read);
                    draft.origins.extend(read.map(|_| (place, Term::Copy)));
                }
                Err(query) => missing.push(query),
            }
        }
        let output = oracle.known.get(text);
        missing.extend(output.is_none().then(|| text.into()));
        let Some(output) = output.filter(|_| missing.is_empty()) else {
            return Err(missing);
        };
        if let Some(output) = output {
            draft.revise(output, text.chars().count(), None);
        }
        Ok((draft, output.is_some()))
    }

    /// The alignment of each text. The subject gets their queries in as few batches as can be.
    pub fn align<S: Subject>(
        &self,
        oracle: &mut SubjectOracle<S>,
        texts: &[String],
    ) -> Step<Vec<Alignment>, S> {
        let mut alignments = vec![Alignment::default(); texts.len()];
        let mut waiting: Vec<_> = (0..texts.len()).collect();
        let mut terms = Vec::new();
        while !waiting.is_empty() {
            let mut queries = Vec::new();
            for index in std::mem::take(&mut waiting) {
                let (draft, is_accepted) = match self.origins(oracle, &texts[index]) {
                    Ok(found) => found,
                    Err(missing) => {
                        queries.extend(missing);
                        waiting.push(index);
                        continue;
                    }
                };
                let mut origins = draft.origins.into_iter().peekable();
                let label = |place| {
                    terms.clear();
                    while let Some((_, term)) = origins.next_if(|origin| origin.0 == place) {
                        terms.push(term);
                    }
                    oracle.label_of(&terms)
                };
                let mut labels: Vec<_> = (0..=texts[index].chars().count()).map(label).collect();
                let ending = labels.pop().filter(|_| is_accepted);
                alignments[index] = (labels, ending);
            }
            oracle.ask_all(queries)?;
        }
        Ok(alignments)
    }
}
