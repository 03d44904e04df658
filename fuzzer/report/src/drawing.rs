//! A picture of an automaton, for a page.

use std::collections::{BTreeMap, HashSet};
use std::iter::repeat;

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};
use pixelfuzz_console::abbreviate;

/// A larger drawing could not be read, and would take minutes to lay out.
const MOST_NODES: usize = 40;
const MOST_ARROWS: usize = 100;
/// The most lines of text in a node, and on an arrow.
const MOST_LINES: [usize; 2] = [12, 4];
const LONGEST_LINE: usize = 44;
/// The mean width of a character. The layout takes each for a square of the font's size.
const CHARACTER_WIDTH: usize = 7;
const LINE_HEIGHT: f64 = 15.0;

/// A state, drawn as a box.
pub struct Node {
    /// Its text.
    pub lines: Vec<String>,
    /// Whether it is highlighted.
    pub is_marked: bool,
}

/// A graph whose nodes are sorted by their distance from the first.
#[derive(Default)]
pub struct Drawing {
    /// A node that is `None` is hidden.
    pub nodes: Vec<Option<Node>>,
    arrows: BTreeMap<(usize, usize), Vec<String>>,
}

fn label(lines: &[String], most: usize) -> String {
    let cut = |line: &String| abbreviate(line, LONGEST_LINE);
    let mut shown: Vec<_> = lines.iter().take(most).map(cut).collect();
    if lines.len() > most {
        shown[most - 1] = format!("and {} more", lines.len() - most + 1);
    }
    shown.join("\n")
}

/// The size of a text in pixels.
fn extent(text: &str) -> Point {
    let real = |count: usize| f64::from(u16::try_from(count).unwrap_or(u16::MAX));
    let widths = text.lines().map(|line| line.chars().count());
    let width = real(widths.max().unwrap_or(0) * CHARACTER_WIDTH);
    Point::new(width, real(text.lines().count()) * LINE_HEIGHT)
}

/// Collects SVG shapes. The layout crate's own writer has serifs, fixed colours and very wide margins.
#[derive(Default)]
struct Canvas {
    shapes: Vec<Markup>,
    /// The texts are drawn on top of the shapes.
    texts: Vec<Markup>,
    corners: Vec<Point>,
    /// The middle of each text, and half its size.
    text_boxes: Vec<(Point, Point)>,
}

impl Canvas {
    /// How many pairs of texts lie on each other.
    fn overlaps(&self) -> usize {
        let boxes = self.text_boxes.iter().enumerate();
        let pairs = boxes.flat_map(|(index, one)| self.text_boxes[..index].iter().zip(repeat(one)));
        let meet = |(one, other): &(&(Point, Point), &(Point, Point))| {
            let (distance, reach) = (one.0.sub(other.0), one.1.add(other.1));
            distance.x.abs() < reach.x && distance.y.abs() < reach.y
        };
        pairs.filter(meet).count()
    }
}

impl RenderBackend for Canvas {
    fn draw_rect(
        &mut self,
        at: Point,
        size: Point,
        _: &StyleAttr,
        class: Option<String>,
        _: Option<ClipHandle>,
    ) {
        self.corners.extend([at, at.add(size)]);
        self.shapes.push(html! {
            rect class=[class] x=(at.x.round()) y=(at.y.round())
                width=(size.x) height=(size.y) rx="6" {}
        });
    }

    fn draw_text(&mut self, middle: Point, text: &str, _: &StyleAttr) {
        let half = extent(text).scale(0.5);
        self.corners.extend([middle.sub(half), middle.add(half)]);
        self.text_boxes
            .extend((!text.is_empty()).then_some((middle, half)));
        self.texts.push(html! {
            text y=((middle.y - half.y - 3.0).round()) {
                @for line in text.lines() { tspan x=(middle.x.round()) dy=(LINE_HEIGHT) { (line) } }
            }
        });
    }

    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let points = path.iter().flat_map(|pair| [pair.0, pair.1]);
        self.corners.extend(points.clone());
        let verbs = ["M", "C", "", ""]
            .into_iter()
            .chain(["S", ""].into_iter().cycle());
        let curve: Vec<_> = points
            .zip(verbs)
            .map(|(point, verb)| format!("{verb}{:.0} {:.0}", point.x, point.y))
            .collect();
        let head = |is_there: bool| is_there.then_some("url(#head)");
        self.shapes.push(html! { path d=(curve.join(" ")) marker-start=[head(heads.0)] marker-end=[head(heads.1)] {} });
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}

impl Drawing {
    /// Adds an arrow. Labels between the same two nodes share one.
    pub fn connect(&mut self, from: usize, to: usize, label: String) {
        self.arrows.entry((from, to)).or_default().push(label);
    }

    /// Also returns whether everything is drawn. `keeps_order` leaves the nodes of a row as they come.
    fn lay_out(&self, keeps_order: bool) -> (Canvas, bool) {
        let mut canvas = Canvas::default();
        let (mut graph, mut handles) =
            (VisualGraph::new(Orientation::TopToBottom), BTreeMap::new());
        let nodes = self.nodes.iter().enumerate();
        let shown = nodes.filter_map(|(index, node)| Some((index, node.as_ref()?)));
        for (index, node) in shown.clone().take(MOST_NODES) {
            let text = label(&node.lines, MOST_LINES[0]);
            let mut element = Element::create(
                ShapeKind::new_box(&text),
                StyleAttr::simple(),
                Orientation::LeftToRight,
                extent(&text).add(Point::new(20.0, 16.0)),
            );
            let start = (index == 0).then(|| "start".into());
            element.properties = node.is_marked.then(|| "marked".into()).or(start);
            handles.insert(index, graph.add_node(element));
        }
        // The layout turns round each arrow that closes a cycle, so those that first reach a node go first.
        let mut reached = HashSet::from([0]);
        let mut arrows = Vec::new();
        for ((from, to), lines) in &self.arrows {
            if let (Some(start), Some(end)) = (handles.get(from), handles.get(to)) {
                arrows.push((*start, *end, lines, !reached.insert(*to)));
            }
        }
        arrows.sort_by_key(|(.., is_late)| *is_late);
        for (from, to, lines, _) in arrows.iter().take(MOST_ARROWS) {
            let mut arrow = Arrow::simple(&label(lines, MOST_LINES[1]));
            arrow.look.font_size = CHARACTER_WIDTH;
            graph.add_edge(arrow, *from, *to);
        }
        if !handles.is_empty() {
            graph.do_it(false, keeps_order, false, &mut canvas);
        }
        (
            canvas,
            handles.len() == shown.count() && arrows.len() <= MOST_ARROWS,
        )
    }

    /// The drawing as inline SVG.
    pub fn figure(&self) -> Markup {
        let (mut canvas, is_whole) = self.lay_out(false);
        // To keep two arrows apart, the layout may push a label onto a node.
        if is_whole && canvas.overlaps() > 0 {
            canvas = std::cmp::min_by_key(canvas, self.lay_out(true).0, Canvas::overlaps);
        }
        let bound = |pick: fn(f64, f64) -> f64, margin: f64| {
            let both =
                |one: Point, other: Point| Point::new(pick(one.x, other.x), pick(one.y, other.y));
            let corner = canvas.corners.iter().copied().reduce(both);
            corner.unwrap_or(Point::zero()).add(Point::splat(margin))
        };
        let least = bound(f64::min, -8.0);
        let size = bound(f64::max, 8.0).sub(least);
        html! {
            div.drawing {
                svg width=(size.x.round()) viewBox=(format!("{:.0} {:.0} {:.0} {:.0}", least.x, least.y, size.x, size.y)) {
                    marker #head orient="auto-start-reverse" refX="9" refY="4"
                        markerWidth="9" markerHeight="8" { polygon points="0 0 9 4 0 8" {} }
                    @for part in canvas.shapes.iter().chain(&canvas.texts) { (part) }
                }
            }
            @if !is_whole { p.note { "Only the " (MOST_NODES) " nearest states and " (MOST_ARROWS) " arrows are drawn." } }
        }
    }
}
