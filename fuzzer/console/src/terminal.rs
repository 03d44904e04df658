//! The lines at the bottom of the terminal that are redrawn in place.

use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

/// Holds the progress bars and the status screen. It is hidden unless standard error is a terminal.
pub static LIVE_AREA: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Whether standard error is a terminal on which lines can be redrawn.
pub fn can_redraw() -> bool {
    !LIVE_AREA.is_hidden()
}

pub fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid constants")
}

/// Replaces a campaign's status screen with these lines. An empty slice removes it.
pub fn draw(lines: &[String]) {
    static SCREEN: LazyLock<ProgressBar> =
        LazyLock::new(|| LIVE_AREA.add(ProgressBar::hidden().with_style(style("{msg}"))));
    SCREEN.set_message(lines.join("\n"));
    SCREEN.force_draw();
}
