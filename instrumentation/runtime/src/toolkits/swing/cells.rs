//! The parts that Swing paints without a component of their own: rows, cells, nodes and tabs.

use pixelfuzz_protocol::widgets::{Role, State};

use crate::java::jni::Ref;
use crate::toolkits::adapter::Place;

/// No more rows or columns than this fit on the screen.
const MOST_SHOWN: usize = 200;
/// A name is cut off here.
pub const NAME_BYTES: usize = 256;

/// A rectangle within a component whose corner is at `x` and `y`.
pub fn area_of(bounds: Ref, [x, y]: [i32; 2]) -> [i32; 4] {
    let (left, top) = (x.saturating_add(bounds.x()), y.saturating_add(bounds.y()));
    [left, top, bounds.width(), bounds.height()]
}

/// The first text that the component of a renderer shows.
fn shown_text(component: Ref) -> Ref {
    let own = component.label_text().or(|| component.button_text());
    own.or(|| {
        let mut texts = component.children().members().map(shown_text);
        texts
            .find(|text| !text.text::<4>().is_empty())
            .unwrap_or(Ref::NULL)
    })
}

pub fn line_text(list: Ref, index: i32) -> Ref {
    let value = list.list_model().line_value(index);
    shown_text(
        list.list_renderer()
            .render_line(list, value, index, false, false),
    )
}

/// Reports the cells that show of a list, a table or a tree, whose corner is at `origin`.
pub fn report(widget: Ref, place: Place, origin: [i32; 2]) {
    // Returns whether the cell shows, before its text is asked for.
    let cell = |bounds: Ref, is_selected: bool, text: &dyn Fn() -> Ref| {
        let area = area_of(bounds, origin);
        let shows = place.within(area).is_some();
        if shows {
            let state = State::default().with(State::CHECKED, is_selected);
            place.report_part(Role::Cell, area, &text().text::<NAME_BYTES>(), state);
        }
        shows
    };
    let from = |first: i32, count: i32| (first.max(0)..count).take(MOST_SHOWN);
    let viewport = widget.visible_area();

    let lines = widget
        .list_model()
        .line_count()
        .min(widget.last_shown() + 1);
    for index in from(widget.first_shown(), lines) {
        let bounds = widget.line_bounds(index, index);
        cell(bounds, widget.is_line_selected(index), &|| {
            line_text(widget, index)
        });
    }

    let _ = from(widget.row_at(viewport.corner()), widget.row_count()).all(|row| {
        let shows = |column: &i32| {
            let (column, bounds) = (*column, widget.cell_bounds(row, *column, false));
            let text =
                || shown_text(widget.render_cell(widget.cell_renderer(row, column), row, column));
            cell(bounds, widget.is_cell_selected(row, column), &text)
        };
        let columns = from(widget.column_at(viewport.corner()), widget.column_count());
        columns.take_while(shows).count() > 0
    });

    for row in from(
        widget.node_near(viewport.x(), viewport.y()),
        widget.node_count(),
    ) {
        let text = || {
            let (renderer, node) = (widget.tree_renderer(), widget.node_path(row).node());
            shown_text(renderer.render_node(widget, node, false, false, true, row, false))
        };
        cell(widget.node_bounds(row), widget.is_node_selected(row), &text);
    }
}

pub fn report_tabs(pane: Ref, place: Place, origin: [i32; 2]) {
    for index in 0..pane.tab_count() {
        let state = State::default().with(State::CHECKED, index == pane.current_tab());
        let state = state.with(State::DISABLED, !pane.is_tab_enabled(index));
        let names = [pane.tab_title(index), pane.tab_tooltip(index)].map(Ref::text::<NAME_BYTES>);
        let name = &names[usize::from(names[0].is_empty())];
        place.report_part(
            Role::Tab,
            area_of(pane.tab_bounds(index), origin),
            name,
            state,
        );
    }
}
