//! A backtracking matcher that counts its steps.

use std::ops::Range;

use super::tree::{LINE_BREAKS, Node, Repeat, Set, WORD};
use crate::meter;

/// What each group has matched. Group 0 is the whole match.
pub type Groups = Vec<Option<Range<usize>>>;

/// The search has run out of steps or of stack.
pub struct Exhausted;

type Outcome = Result<bool, Exhausted>;
/// Matches what comes after a node, from a position.
type Next<'n, 'a> = &'n mut dyn FnMut(&mut Matcher<'a>, usize) -> Outcome;

pub struct Matcher<'a> {
    pub text: &'a [u16],
    pub groups: Groups,
    pub names: &'a [Option<String>],
    pub is_unicode: bool,
    pub ignores_case: bool,
    pub most_steps: u64,
}

fn is_in(ranges: &[(u32, u32)], code: u32) -> bool {
    meter::scan(ranges.len());
    ranges
        .iter()
        .any(|range| (range.0..=range.1).contains(&code))
}

/// A character in lower and in upper case. None crosses the border of ASCII.
fn cases(code: u32) -> [u32; 2] {
    let single = |all: &mut dyn ExactSizeIterator<Item = char>| {
        let only = all.next().filter(|_| all.len() == 0).map(u32::from);
        only.filter(|other| (*other < 128) == (code < 128))
            .unwrap_or(code)
    };
    char::from_u32(code).map_or([code; 2], |one| {
        [
            single(&mut one.to_lowercase()),
            single(&mut one.to_uppercase()),
        ]
    })
}

impl<'a> Matcher<'a> {
    pub fn is_match_at(&mut self, tree: &Node, start: usize) -> Outcome {
        self.node(tree, start, false, &mut |matcher, end| {
            matcher.groups[0] = Some(start..end);
            Ok(true)
        })
    }

    /// The position on the other side of one character of a set.
    fn past(&self, set: &Set, at: usize, is_backward: bool) -> Option<usize> {
        let span = |width: usize| {
            let start = if is_backward {
                at.checked_sub(width)?
            } else {
                at
            };
            self.text.get(start..start + width)
        };
        let pair = span(2)
            .filter(|_| self.is_unicode)
            .and_then(|pair| char::decode_utf16(pair.iter().copied()).next()?.ok());
        let (code, width) = match pair.filter(|one| one.len_utf16() == 2) {
            Some(one) => (one.into(), 2),
            None => (span(1)?[0].into(), 1),
        };
        let is_listed = is_in(&set.ranges, code)
            || (set.ignores_case && cases(code).iter().any(|code| is_in(&set.ranges, *code)));
        (is_listed != set.is_negated).then(|| if is_backward { at - width } else { at + width })
    }

    fn has(&self, ranges: &[(u32, u32)], at: Option<usize>) -> bool {
        at.and_then(|at| self.text.get(at))
            .is_some_and(|unit| is_in(ranges, (*unit).into()))
    }

    fn node(&mut self, node: &Node, at: usize, is_backward: bool, next: Next<'_, 'a>) -> Outcome {
        if meter::work(1) > self.most_steps || meter::is_stack_full() {
            return Err(Exhausted);
        }
        let before = at.checked_sub(1);
        let end = match node {
            Node::Set(set) => self.past(set, at, is_backward),
            Node::Start(by_line) => {
                (at == 0 || (*by_line && self.has(LINE_BREAKS, before))).then_some(at)
            }
            Node::End(by_line) => (at == self.text.len()
                || (*by_line && self.has(LINE_BREAKS, Some(at))))
            .then_some(at),
            Node::Boundary(is_wanted) => {
                ((self.has(WORD, before) != self.has(WORD, Some(at))) == *is_wanted).then_some(at)
            }
            Node::Reference(group) => self.past_copy(*group, at, is_backward),
            Node::NamedReference(name) => {
                let index = self.names.iter().position(|own| own.as_ref() == Some(name));
                index.and_then(|index| self.past_copy(index + 1, at, is_backward))
            }
            Node::Sequence(all) => return self.sequence(all, at, is_backward, next),
            Node::Choice(all) => {
                for one in all {
                    if self.node(one, at, is_backward, next)? {
                        return Ok(true);
                    }
                }
                None
            }
            Node::Repeat(repeat) => return self.repeat(repeat, 0, at, is_backward, next),
            Node::Group(index, body) => {
                return self.node(body, at, is_backward, &mut |matcher, end| {
                    let earlier = matcher.groups[*index].replace(at.min(end)..at.max(end));
                    let is_match = next(matcher, end)?;
                    if !is_match {
                        matcher.groups[*index] = earlier;
                    }
                    Ok(is_match)
                });
            }
            Node::Look {
                body,
                is_behind,
                is_wanted,
            } => {
                let earlier = self.groups.clone();
                meter::scan(earlier.len());
                if self.node(body, at, *is_behind, &mut |_, _| Ok(true))? == *is_wanted
                    && next(self, at)?
                {
                    return Ok(true);
                }
                self.groups = earlier;
                None
            }
        };
        end.map_or(Ok(false), |end| next(self, end))
    }

    /// The position on the other side of a copy of what a group has matched.
    fn past_copy(&self, group: usize, at: usize, is_backward: bool) -> Option<usize> {
        let wanted = &self.text[self.groups.get(group)?.clone().unwrap_or_default()];
        let start = if is_backward {
            at.checked_sub(wanted.len())?
        } else {
            at
        };
        let found = self.text.get(start..start + wanted.len())?;
        let is_same = |(one, other): (&u16, &u16)| {
            one == other || (self.ignores_case && cases((*one).into()).contains(&(*other).into()))
        };
        meter::scan(wanted.len());
        wanted.iter().zip(found).all(is_same).then(|| {
            if is_backward {
                start
            } else {
                at + wanted.len()
            }
        })
    }

    fn sequence(
        &mut self,
        all: &[Node],
        at: usize,
        is_backward: bool,
        next: Next<'_, 'a>,
    ) -> Outcome {
        match if is_backward {
            all.split_last()
        } else {
            all.split_first()
        } {
            Some((first, rest)) => self.node(first, at, is_backward, &mut |matcher, end| {
                matcher.sequence(rest, end, is_backward, next)
            }),
            None => next(self, at),
        }
    }

    fn repeat(
        &mut self,
        repeat: &Repeat,
        done: u64,
        at: usize,
        is_backward: bool,
        next: Next<'_, 'a>,
    ) -> Outcome {
        if let (Node::Set(set), false) = (&repeat.body, is_backward || self.is_unicode) {
            return self.repeat_unit(repeat, set, at, next);
        }
        let is_enough = done >= repeat.least;
        if is_enough && !repeat.is_greedy && next(self, at)? {
            return Ok(true);
        }
        if repeat.most != Some(done) {
            let earlier: Groups = self.groups[repeat.groups.clone()]
                .iter_mut()
                .map(Option::take)
                .collect();
            meter::scan(earlier.len());
            let is_match = self.node(&repeat.body, at, is_backward, &mut |matcher, end| {
                // A round that need not be there must match something.
                Ok(!(is_enough && end == at)
                    && matcher.repeat(repeat, done + 1, end, is_backward, next)?)
            })?;
            if is_match {
                return Ok(true);
            }
            self.groups[repeat.groups.clone()].clone_from_slice(&earlier);
        }
        Ok(is_enough && repeat.is_greedy && next(self, at)?)
    }

    /// A repeated code unit needs no recursion, so it can cover a text of any length.
    fn repeat_unit(
        &mut self,
        repeat: &Repeat,
        set: &Set,
        at: usize,
        next: Next<'_, 'a>,
    ) -> Outcome {
        let is_enough = |end: usize| (end - at) as u64 >= repeat.least;
        let mut end = at;
        loop {
            if !repeat.is_greedy && is_enough(end) && next(self, end)? {
                return Ok(true);
            }
            if repeat.most == Some((end - at) as u64) || self.past(set, end, false).is_none() {
                break;
            }
            meter::work(1);
            end += 1;
        }
        for end in (at..=end)
            .rev()
            .take_while(|end| repeat.is_greedy && is_enough(*end))
        {
            if next(self, end)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
