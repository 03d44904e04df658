//! The files in a finding's folder that tell a person how to reproduce its bug.

use pixelfuzz_harness::Result;
use pixelfuzz_store::finding::Step;
use pixelfuzz_store::layout::REPRODUCER;
use pixelfuzz_triage::{Instructions, Reproduction};

use crate::{assertions, reproducer, steps};

/// Makes a finding's steps, their pictures, `steps.txt` and `reproduce.sh`. This is the
/// [`Renderer`](pixelfuzz_triage::Renderer) that triage needs.
pub fn instructions(reproduction: &Reproduction) -> Result<Instructions> {
    let opening = steps::opening(reproduction.case, reproduction.settings);
    let opening = opening.map(|words| Step {
        action: String::new(),
        words,
        picture: None,
    });
    let (mut steps, mut files) = (Vec::from_iter(opening), Vec::new());
    let script = &reproduction.case.actions;
    let views = reproduction
        .steps
        .iter()
        .filter(|view| assertions::is_for_people(&view.action, script));
    for (view, number) in views.zip(1..) {
        let name = format!("step-{number:02}.png");
        let picture = view.picture.is_some().then_some(name);
        files.extend(picture.clone().zip(view.picture.clone()));
        steps.push(Step {
            action: view.action.to_string(),
            words: steps::sentence(view),
            picture,
        });
    }
    let text = reproduction
        .redactor
        .scrub(&steps::bug_report(reproduction, &steps));
    files.push(("steps.txt".into(), text.into()));
    files.push((REPRODUCER.into(), reproducer::script(reproduction)?.into()));
    Ok(Instructions { steps, files })
}
