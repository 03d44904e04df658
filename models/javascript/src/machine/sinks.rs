//! The calls and assignments that are sinks.

use pixelfuzz_models::ir::Type;

use super::host::is_listed;
use super::state::{Arrival, Flow, Machine, Origin, Result};
use crate::report::{Category, Reason};
use crate::value::{Key, Value};

/// On one path. A loop may write a page line by line.
const MOST_ARRIVALS: usize = 1000;

const SHELL_METHODS: &str = "run exec shellexecute create";
const ACTIVE_X_METHODS: &str = "savetofile createtextfile opentextfile copyfile movefile deletefile regwrite regdelete \
    write writeline writetext createshortcut execquery";
const STARTERS: &str = "execFile execFileSync spawn spawnSync fork";
const SHELLS: &str = "sh bash zsh cmd powershell";
const JQUERY_METHODS: &str = "append prepend after before replaceWith";

/// Which arguments make the text.
enum Taken {
    One(usize),
    Concatenated,
    /// The first, and the second if that is a text or a list, with spaces between the words.
    CommandLine,
    /// Those that are texts, with spaces between them.
    Texts,
}

impl Machine<'_> {
    /// Records that a value comes to a sink. A replay ends at the arrival that it was made for.
    pub fn arrive(&mut self, sink: &str, category: Category, value: &Value) -> Result<()> {
        let text = self.text_of(value)?;
        let count = self.counts.arrivals.entry(self.site).or_default();
        let (site, number) = (self.site, std::mem::replace(count, *count + 1));
        let arrival = |text, path| Arrival {
            sink: sink.into(),
            category,
            site,
            number,
            text,
            path,
        };
        if let Some(replay) = &self.replay {
            if (
                replay.arrival.site,
                replay.arrival.number,
                replay.arrival.sink.as_str(),
            ) != (site, number, sink)
            {
                return Ok(());
            }
            self.arrivals.push(arrival(text, self.path.clone()));
            return Err(Flow::End);
        }
        let Some(term) = text.term() else {
            return Ok(());
        };
        let key = (
            site,
            term,
            self.path.constraints.len() + self.path.answers.len(),
        );
        if self.reported.contains(&key) {
            return Ok(());
        }
        if self.arrivals.len() == MOST_ARRIVALS {
            self.gap(
                Reason::Bound,
                format!("only the first {MOST_ARRIVALS} texts of a path are shown"),
            );
            return Ok(());
        }
        let length = if let Value::Text(text) = &text {
            text.len()
        } else {
            0
        };
        self.grow(length / 8 + 4 * (self.path.seeds.len() + self.path.labels.len() + key.2))?;
        self.reported.insert(key);
        self.arrivals.push(arrival(text, self.path.clone()));
        Ok(())
    }

    /// Reports an assignment if it is a sink, and queues what is given to a handler such as `onload`.
    pub fn note_assignment(&mut self, object: &Value, key: &Key, value: &Value) -> Result<()> {
        if key.is("innerHTML") || key.is("outerHTML") || key.is("srcdoc") {
            return self.arrive(&key.to_string(), Category::Markup, value);
        }
        match object {
            Value::Unknown(index) => {
                let unknown = &self.unknowns[*index];
                let is_script = unknown.label.contains("(\"script\")");
                match key.to_string().as_str() {
                    "location" => self.arrive("location", Category::Address, value),
                    "href" if unknown.name == "location" => {
                        self.arrive("location.href", Category::Address, value)
                    }
                    "src" if is_script || unknown.label.contains("(\"iframe\")") => {
                        self.arrive("src", Category::Address, value)
                    }
                    "text" | "textContent" | "innerText" if is_script => {
                        self.arrive("script.text", Category::Code, value)
                    }
                    _ => Ok(()),
                }
            }
            _ if *object != self.global => Ok(()),
            _ if key.is("location") => self.arrive("location", Category::Address, value),
            _ if self.is_function(value) && is_handler(&key.to_string()) => self.escape(value),
            _ => Ok(()),
        }
    }

    /// Whether the program is a shell, or the options ask for one.
    fn starts_shell(&self, arguments: &[Value]) -> bool {
        let is_shell = |program: &str| {
            is_listed(
                SHELLS,
                program
                    .rsplit(['/', '\\'])
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches(".exe"),
            )
        };
        arguments.iter().any(|argument| match argument {
            Value::Text(program) => is_shell(&program.to_string()),
            Value::Object(index) => {
                let option = self.objects[*index].properties.get(&Key::from("shell"));
                option.is_some_and(|option| option.value != Value::Bool(false))
            }
            _ => false,
        })
    }

    fn sink_of(&self, callee: usize, arguments: &[Value]) -> Option<(String, Category, Taken)> {
        let unknown = &self.unknowns[callee];
        let (name, owner, lower) = (
            unknown.name.as_str(),
            unknown.owner.as_str(),
            unknown.name.to_lowercase(),
        );
        let (is_component, is_jquery) = (
            unknown.origin == Origin::ActiveX,
            unknown.label.starts_with("$(") || unknown.label.starts_with("jQuery("),
        );
        let is_markup = |value: &Value| {
            matches!(value, Value::Symbolic(..))
                || matches!(value, Value::Text(text) if text.contains(&0x3c))
        };
        let (prefix, category, taken) = match (owner, name) {
            _ if is_listed("activexobject createobject getobject", &lower) => {
                ("", Category::ActiveX, Taken::One(0))
            }
            ("document" | "contentDocument", "write" | "writeln") => {
                ("document.", Category::Markup, Taken::Concatenated)
            }
            (_, "insertAdjacentHTML") => ("", Category::Markup, Taken::One(1)),
            (_, "createContextualFragment" | "setHTMLUnsafe" | "html") => {
                ("", Category::Markup, Taken::One(0))
            }
            _ if is_jquery
                && is_listed(JQUERY_METHODS, name)
                && arguments.iter().any(is_markup) =>
            {
                ("", Category::Markup, Taken::One(0))
            }
            (_, "globalEval") | ("vm", "Script" | "compileFunction") => {
                ("", Category::Code, Taken::One(0))
            }
            ("location", "assign" | "replace") => ("location.", Category::Address, Taken::One(0)),
            ("", "open") => ("window.", Category::Address, Taken::One(0)),
            ("", "importScripts") => ("", Category::Address, Taken::One(0)),
            ("child_process", "exec" | "execSync") => {
                ("child_process.", Category::Shell, Taken::One(0))
            }
            ("child_process", _) if is_listed(STARTERS, name) => (
                "child_process.",
                if self.starts_shell(arguments) {
                    Category::Shell
                } else {
                    Category::Program
                },
                Taken::CommandLine,
            ),
            ("shelljs", "exec") | (_, "execSync") => ("", Category::Shell, Taken::One(0)),
            _ if lower == "shellexecute" => ("", Category::Shell, Taken::CommandLine),
            _ if is_component && is_listed(SHELL_METHODS, &lower) => {
                ("", Category::Shell, Taken::One(0))
            }
            // The object may come from elsewhere, as from an <object> tag.
            (_, "Run" | "Exec") => ("", Category::Shell, Taken::One(0)),
            _ if is_component && (lower == "open" || is_listed(ACTIVE_X_METHODS, &lower)) => {
                ("", Category::ActiveX, Taken::Texts)
            }
            _ => return None,
        };
        Some((format!("{prefix}{name}"), category, taken))
    }

    /// Reports the call of an unknown function if that is a sink.
    pub fn note_call(&mut self, callee: usize, arguments: &[Value]) -> Result<()> {
        let Some((sink, category, taken)) = self.sink_of(callee, arguments) else {
            return Ok(());
        };
        let is_word = |value: &&Value| value.is_text() || matches!(value, Value::Unknown(_));
        let (mut words, separator): (Vec<_>, _) = match taken {
            Taken::One(index) => (arguments.get(index).into_iter().cloned().collect(), ""),
            Taken::Concatenated => (arguments.into(), ""),
            Taken::CommandLine => (
                arguments
                    .iter()
                    .take(1)
                    .chain(arguments.get(1).filter(|one| one.is_text()))
                    .cloned()
                    .collect(),
                " ",
            ),
            Taken::Texts => (arguments.iter().filter(is_word).cloned().collect(), " "),
        };
        if let (Taken::CommandLine, Some(list)) =
            (taken, arguments.get(1).filter(|list| self.is_array(list)))
        {
            words.extend(self.iterate(list)?);
        }
        if words.is_empty() || self.is_function(&words[0]) {
            return Ok(());
        }
        let words: Result<Vec<_>> = words
            .iter()
            .map(|word| self.primitive_of(word, Type::Text))
            .collect();
        let list = self.new_array(words?)?;
        let text = self.join(&list, &separator.into())?;
        self.arrive(&sink, category, &text)?;
        if let (Value::Text(page), "document") = (&text, self.unknowns[callee].owner.as_str()) {
            self.queue_inline_scripts(&page.to_source())?;
        }
        Ok(())
    }
}

fn is_handler(name: &str) -> bool {
    name.starts_with("on") && name.chars().all(|one| one.is_ascii_lowercase())
}
