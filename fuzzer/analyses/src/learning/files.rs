//! A model's files: DOT, JSON, the page, and a folder for all else.

use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::dot::{self, Mistake};
use pixelfuzz_models::mealy::Labelled;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::journal::{self, Journal};
use super::model::Facts;
use super::remarks::Remark;
use super::{Model, Word, page};
use pixelfuzz_store::Folder;
use pixelfuzz_store::text_file;

/// Of the DOT and of the JSON.
const VERSION: u32 = 1;
/// Each file of ours has this near its start.
const MARK: &str = "pixelfuzz";

#[derive(Serialize, Deserialize)]
struct Transition {
    from: String,
    word: String,
    output: String,
    screen: Option<String>,
    to: String,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(default)]
    format: String,
    version: u32,
    #[serde(flatten)]
    facts: Facts,
    transitions: Vec<Transition>,
}

impl Model {
    fn to_json(&self) -> Result<String> {
        #[derive(Serialize)]
        struct Whole {
            #[serde(flatten)]
            saved: Saved,
            #[serde(flatten)]
            derived: Value,
        }
        let Labelled { words, machine } = &self.labelled;
        let transition = |(from, input, output, to): (usize, usize, &String, usize)| {
            let (output, screen) = output
                .split_once(": ")
                .map_or((&**output, None), |(output, screen)| {
                    (output, Some(screen.into()))
                });
            Transition {
                from: format!("s{from}"),
                word: words[input].clone(),
                output: output.into(),
                screen,
                to: format!("s{to}"),
            }
        };
        let states: Vec<_> = machine
            .ways_from(0)
            .iter()
            .map(|(state, way)| {
                json!({
                    "name": format!("s{state}"),
                    "screen": self.screens[*state],
                    "script": self.script(way),
                })
            })
            .collect();
        let listed = |remarks: Vec<Remark>| {
            remarks
                .iter()
                .map(|one| {
                    json!({
                        "state": format!("s{}", one.state),
                        "title": one.title,
                        "script": self.script(&one.way),
                    })
                })
                .collect::<Vec<_>>()
        };
        let whole = Whole {
            saved: Saved {
                format: format!("{MARK} model"),
                version: VERSION,
                facts: self.facts.clone(),
                transitions: machine.transitions().map(transition).collect(),
            },
            derived: json!({
                "words": words,
                "states": states,
                "crashes": listed(self.crashes()),
                "dead_ends": listed(self.dead_ends()),
                "never_work": listed(self.idle_words()),
            }),
        };
        Ok(serde_json::to_string_pretty(&whole).map_err(Error::new)? + "\n")
    }

    fn to_dot(&self) -> String {
        let Facts {
            partial, pace_ms, ..
        } = self.facts;
        let mut attributes = vec![
            (MARK, VERSION.to_string()),
            ("label", self.assurance()),
            ("partial", partial.to_string()),
            ("reach", format!("{:?}", self.facts.reach).to_lowercase()),
        ];
        attributes.extend(pace_ms.map(|pace| ("pace_ms", pace.to_string())));
        self.labelled.to_dot(&attributes)
    }

    /// Reads either form.
    pub fn parse(text: &str) -> std::result::Result<Self, Mistake> {
        let newer = Mistake {
            line: 1,
            cause: "a newer pixelfuzz wrote it".into(),
        };
        if !text.trim_start().starts_with('{') {
            let graph = dot::read(text)?;
            let number = |name| {
                graph
                    .own
                    .get(name)
                    .and_then(|text| text.parse::<u32>().ok())
            };
            if number(MARK) > Some(VERSION) {
                return Err(newer);
            }
            let facts = Facts {
                partial: graph.own.get("partial") == Some("true"),
                pace_ms: number("pace_ms"),
                reach: graph
                    .own
                    .get("reach")
                    .and_then(|word| ValueEnum::from_str(word, true).ok())
                    .unwrap_or_default(),
                ..Facts::default()
            };
            return Ok(Self {
                labelled: Labelled::of_graph(&graph)?,
                facts,
                ..Self::default()
            });
        }
        let value: Value =
            serde_json::from_str(text).map_err(|error| text_file::json_mistake(&error))?;
        if value["version"].as_u64() > Some(VERSION.into()) {
            return Err(newer);
        }
        let saved: Saved =
            serde_json::from_str(text).map_err(|error| text_file::json_mistake(&error))?;
        let texts = |Transition {
                         from,
                         word,
                         output,
                         screen,
                         to,
                     }| {
            [
                from,
                word,
                screen
                    .map(|screen| format!("{output}: {screen}"))
                    .unwrap_or(output),
                to,
            ]
        };
        let labelled = Labelled::of_transitions(
            "s0",
            &saved.transitions.into_iter().map(texts).collect::<Vec<_>>(),
        )
        .map_err(|(index, cause)| {
            let place = text
                .match_indices("\"from\"")
                .nth(index)
                .map_or(0, |(place, _)| place);
            Mistake {
                line: text[..place].matches('\n').count() + 1,
                cause,
            }
        })?;
        Ok(Self {
            labelled,
            facts: saved.facts,
            ..Self::default()
        })
    }

    /// Fails if one is no action, as in another tool's model.
    pub fn words(&self, path: &Path) -> Result<Vec<Word>> {
        let parse = |label: &String| {
            label.parse().map_err(|cause| {
                let (text, quoted) = (text_file::read(path).unwrap_or_default(), dot::quote(label));
                let line = text
                    .lines()
                    .position(|line| line.contains(&quoted[..quoted.len() - 1]))
                    .unwrap_or(0)
                    + 1;
                text_file::blame(path, &Mistake { line, cause })
                    .cure("Only a model of an interface can be run.")
            })
        };
        self.labelled.words.iter().map(parse).collect()
    }

    pub fn load(path: &Path) -> Result<Self> {
        let read = Self::parse(&text_file::read(path)?).and_then(|model| {
            if model.labelled.words.is_empty() {
                Err(Mistake {
                    line: 1,
                    cause: "it has no transitions".into(),
                })
            } else {
                Ok(model)
            }
        });
        read.map_err(|mistake| {
            text_file::blame(path, &mistake).cure(
                "Give a DOT or JSON file as `pixelfuzz learn` \
                 writes it, or the DOT of a Mealy machine.",
            )
        })
    }
}

/// Where `-o` puts a model.
pub struct Outputs {
    pub dot: PathBuf,
    pub json: PathBuf,
    pub page: PathBuf,
    pub folder: Folder,
}

impl Outputs {
    /// Refuses at once what would spoil the work.
    pub fn prepare(named: &Path) -> Result<Self> {
        let [dot, json, page] = text_file::siblings(named, ["dot", "json", "html"], MARK)?;
        Ok(Self {
            folder: Folder::open_or_create(&json.with_extension("files"))?,
            dot,
            json,
            page,
        })
    }

    pub fn journal(&self) -> PathBuf {
        self.folder.path().join(journal::FILE_NAME)
    }

    /// The work to go on with, if any.
    pub fn past(&self, resumes: bool, starts_anew: bool) -> Result<Option<Journal>> {
        let loaded = Journal::load(&self.journal());
        match loaded {
            _ if resumes => loaded.map(Some),
            Ok(journal) if journal.was_interrupted && !starts_anew => Err(Error::new(format!(
                "{} holds learning that was interrupted, which is left as it is",
                self.folder.path().display()
            ))
            .cure("Add --resume to go on with it, or --anew to give it up.")),
            _ => Ok(None),
        }
    }

    pub fn save_journal(&self, journal: &Journal) -> Result<()> {
        self.folder.replace(
            journal::FILE_NAME,
            &serde_json::to_vec(journal).map_err(Error::new)?,
        )
    }

    /// For work that is of no use.
    pub fn drop_journal(&self) {
        let _ = fs::remove_file(self.journal());
    }

    pub fn save_model(&self, model: &Model) -> Result<()> {
        text_file::write(&self.dot, &model.to_dot())?;
        text_file::write(&self.json, &model.to_json()?)
    }

    pub fn save_page(
        &self,
        model: &Model,
        pictures: &[Option<Vec<u8>>],
        draws_all: bool,
    ) -> Result<()> {
        text_file::write(&self.page, &page::page(model, pictures, draws_all))
    }
}
