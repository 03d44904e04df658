//! Learning a bimachine, for a subject that looks ahead.
//!
//! An `alignment` gives each place in a text a label. Two starts of texts are the same left state if no
//! label after them tells them apart, and two ends are the same right state if no label before them does.
//! Each automaton is learned with a discrimination tree, as Kearns and Vazirani learn a single one.
//! All transitions go down their tree together, so that the subject is asked in large batches.

use super::alignment::Aligner;
use super::bimachine::{Bimachine, Label, NOTHING, states_along};
use super::subject::{End, Step, Subject, SubjectOracle};
use crate::mealy::Input;

/// Of the table of labels. Each costs about four queries.
const MOST_ENTRIES: usize = 400_000;
/// A subject with more labels than these computes them, as a hash does.
const MOST_LABELS: usize = 3000;
/// Sites are asked in batches of this size, which bounds their memory and the time between two queries.
const BATCH: usize = 4096;

/// A place in a word. It is the end if it equals the length.
#[derive(Clone)]
struct Site {
    word: Vec<Input>,
    place: usize,
}

#[derive(Clone, Copy)]
enum Direction {
    Left,
    Right,
}

impl Direction {
    /// Extends a site by a word that the automaton of this side reads before it.
    fn join(self, read: &[Input], site: &Site) -> Site {
        match self {
            Self::Left => Site {
                word: [read, &site.word].concat(),
                place: read.len() + site.place,
            },
            Self::Right => Site {
                word: site.word.iter().chain(read.iter().rev()).copied().collect(),
                place: site.place,
            },
        }
    }

    /// Undoes `join`, as far as possible.
    fn split(self, Site { word, place }: &Site) -> (Vec<Input>, Site) {
        match self {
            Self::Left => (
                word[..*place].to_vec(),
                Site {
                    word: word[*place..].to_vec(),
                    place: 0,
                },
            ),
            Self::Right => {
                let (near, far) = word.split_at(word.len().min(place + 1));
                (
                    far.iter().rev().copied().collect(),
                    Site {
                        word: near.to_vec(),
                        place: *place,
                    },
                )
            }
        }
    }
}

enum Node {
    State(usize),
    /// The label of this site, after a word is joined to it, leads to the next node.
    Test(Site, Vec<(Option<Label>, usize)>),
}

/// The aligner with the subject that it asks.
struct Teacher<'a, 'b, S> {
    aligner: &'a Aligner,
    oracle: &'a mut SubjectOracle<'b, S>,
}

impl<S: Subject> Teacher<'_, '_, S> {
    fn labels(&mut self, mut sites: impl Iterator<Item = Site>) -> Step<Vec<Option<Label>>, S> {
        let mut found = Vec::new();
        loop {
            let spell = |site: Site| (self.oracle.classes.spell(&site.word), site.place);
            let (texts, places): (Vec<_>, Vec<_>) = sites.by_ref().take(BATCH).map(spell).unzip();
            if texts.is_empty() {
                return Ok(found);
            }
            for ((labels, ending), place) in
                self.aligner.align(self.oracle, &texts)?.iter().zip(places)
            {
                found.push(labels.get(place).copied().or(*ending));
            }
            if self.oracle.terms.len() > MOST_LABELS {
                return Err(End::TooManyOutputs);
            }
        }
    }
}

/// One of the two automata.
struct Half {
    direction: Direction,
    /// A word that leads to each state, in the order in which it is read.
    words: Vec<Vec<Input>>,
    /// The discrimination tree, whose root is first.
    nodes: Vec<Node>,
    /// The node that each transition has reached, by state and class.
    targets: Vec<Vec<usize>>,
}

impl Half {
    fn new(direction: Direction) -> Self {
        Self {
            direction,
            words: vec![Vec::new()],
            nodes: vec![Node::State(0)],
            targets: Vec::new(),
        }
    }

    fn word_through(&self, state: usize, class: Input) -> Vec<Input> {
        [&self.words[state][..], &[class]].concat()
    }

    fn add_leaf(&mut self, state: usize) -> usize {
        self.nodes.push(Node::State(state));
        self.nodes.len() - 1
    }

    /// Moves a transition from a test to the node for its label. A new label shows a new state.
    fn descend(&mut self, state: usize, class: Input, label: Option<Label>) {
        let (target, next) = (self.targets[state][class], self.nodes.len());
        let Node::Test(_, branches) = &mut self.nodes[target] else {
            return;
        };
        let known = branches.iter().find(|branch| branch.0 == label);
        self.targets[state][class] = known.map_or(next, |branch| branch.1);
        if known.is_none() {
            branches.push((label, next));
            self.add_leaf(self.words.len());
            self.words.push(self.word_through(state, class));
        }
    }

    /// Takes each transition down to a state, and returns the automaton. `others` is the size of the other half.
    fn close<S: Subject>(
        &mut self,
        teacher: &mut Teacher<S>,
        others: usize,
    ) -> Step<Vec<Vec<usize>>, S> {
        let classes = teacher.oracle.classes.representatives.len();
        loop {
            teacher.oracle.progress.states = self.words.len().max(others);
            if self.words.len() * classes * others > MOST_ENTRIES {
                return Err(End::TooManyStates);
            }
            self.targets.resize(self.words.len(), Vec::new());
            let (mut automaton, mut open) = (vec![vec![0; classes]; self.words.len()], Vec::new());
            for (state, row) in self.targets.iter_mut().enumerate() {
                row.resize(classes, 0);
                for (class, target) in row.iter().enumerate() {
                    match &self.nodes[*target] {
                        Node::State(to) => automaton[state][class] = *to,
                        Node::Test(site, _) => open.push((state, class, site)),
                    }
                }
            }
            if open.is_empty() {
                return Ok(automaton);
            }
            let sites = open.iter().map(|(state, class, site)| {
                self.direction
                    .join(&self.word_through(*state, *class), site)
            });
            let labels = teacher.labels(sites)?;
            let open: Vec<_> = open
                .into_iter()
                .map(|(state, class, _)| (state, class))
                .collect();
            for ((state, class), label) in open.into_iter().zip(labels) {
                self.descend(state, class, label);
            }
        }
    }

    /// Replaces ever more of what this half reads of a site by the word of its state. If that changes the label,
    /// it has found a new state. If not, it returns the site with all of it replaced.
    fn split<S: Subject>(
        &mut self,
        teacher: &mut Teacher<S>,
        automaton: &[Vec<usize>],
        site: &Site,
    ) -> Step<Option<Site>, S> {
        let (read, near) = self.direction.split(site);
        let states = states_along(automaton, read.iter());
        let test = |count: usize| self.direction.join(&read[count..], &near);
        let replaced = |count: usize| {
            self.direction
                .join(&self.words[states[count]], &test(count))
        };
        let labels = teacher.labels((0..=read.len()).map(replaced))?;
        let Some(count) = labels.windows(2).position(|pair| pair[0] != pair[1]) else {
            return Ok(Some(replaced(read.len())));
        };
        let (from, class, test) = (states[count], read[count], test(count + 1));
        let branches = vec![
            (labels[count], self.add_leaf(self.words.len())),
            (labels[count + 1], self.add_leaf(states[count + 1])),
        ];
        self.words.push(self.word_through(from, class));
        self.nodes[self.targets[from][class]] = Node::Test(test, branches);
        Ok(None)
    }
}

pub struct BimachineLearner {
    pub aligner: Aligner,
    left: Half,
    right: Half,
    /// As in a [`Bimachine`]. Both only grow, since a state keeps its word.
    labels: Vec<Vec<Vec<Label>>>,
    endings: Vec<Option<Label>>,
}

impl BimachineLearner {
    pub fn new(aligner: Aligner) -> Self {
        Self {
            aligner,
            left: Half::new(Direction::Left),
            right: Half::new(Direction::Right),
            labels: Vec::new(),
            endings: Vec::new(),
        }
    }

    /// Asks for all that the states so far need, and returns their bimachine.
    pub fn close<S: Subject>(&mut self, oracle: &mut SubjectOracle<S>) -> Step<Bimachine, S> {
        let teacher = &mut Teacher {
            aligner: &self.aligner,
            oracle,
        };
        let left = self.left.close(teacher, self.right.words.len())?;
        let right = self.right.close(teacher, left.len())?;
        let mut open = Vec::new();
        self.labels.resize(left.len(), Vec::new());
        for (state, rows) in self.labels.iter_mut().enumerate() {
            rows.resize(left[0].len(), Vec::new());
            for (class, row) in rows.iter().enumerate() {
                open.extend((row.len()..right.len()).map(|rest| (state, class, rest)));
            }
        }
        let site = |&(state, class, rest): &(usize, Input, usize)| {
            let (word, place) = (
                self.left.word_through(state, class),
                self.left.words[state].len(),
            );
            Direction::Right.join(&self.right.words[rest], &Site { word, place })
        };
        for ((state, class, _), label) in open.iter().zip(teacher.labels(open.iter().map(site))?) {
            self.labels[*state][*class].push(label.unwrap_or(NOTHING));
        }
        let end = |word: &Vec<Input>| Site {
            word: word.clone(),
            place: word.len(),
        };
        let endings = teacher.labels(self.left.words[self.endings.len()..].iter().map(end))?;
        self.endings.extend(endings);
        Ok(Bimachine {
            left,
            right,
            labels: self.labels.clone(),
            endings: self.endings.clone(),
        })
    }

    /// Adds a state, for a word that the latest bimachine gets wrong.
    pub fn refine<S: Subject>(
        &mut self,
        oracle: &mut SubjectOracle<S>,
        latest: &Bimachine,
        word: Vec<Input>,
    ) -> Step<(), S> {
        let text = oracle.classes.spell(&word);
        let (labels, _) = self.aligner.align(oracle, &[text])?.remove(0);
        let same = labels
            .iter()
            .zip(latest.run(&word).0)
            .take_while(|(label, predicted)| *label == predicted);
        let site = Site {
            place: same.count(),
            word,
        };
        let teacher = &mut Teacher {
            aligner: &self.aligner,
            oracle,
        };
        // With both sides replaced, the site is the one that the prediction was read from. So one of them splits.
        if let Some(site) = self.left.split(teacher, &latest.left, &site)? {
            self.right.split(teacher, &latest.right, &site)?;
        }
        Ok(())
    }
}
