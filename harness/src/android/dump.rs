//! The views of the window in front, from `uiautomator dump` or from the server.

use std::collections::HashSet;

use super::windows::rectangle;
use crate::limits::WIDGETS;
use crate::screen::{Area, Hierarchy, Kind, Pixel, Role, Screen, State, View, Widget, Window};
use crate::xml::{self, XmlError};

/// A dump that fails exits with 0 and leaves the old file, so there must be none.
pub const COMMAND: &str =
    "f=/data/local/tmp/pixelfuzz-$$.xml; rm -f $f; uiautomator dump $f; cat $f";
pub const CLEAN_UP: &str = "rm -f /data/local/tmp/pixelfuzz-$$.xml";
/// It prints the hint of the field that the keyboard is for.
pub const FOCUSED_HINT: &str = "dumpsys input_method | grep hintText=";

const LONGEST_TEXT: usize = 4096;
/// A longer text is no name.
const LONGEST_NAME: usize = 200;
/// Android's own stack ends long before, and that of the parser not long after.
pub const DEEPEST: usize = 250;

/// By the ends of the names of classes, which a view reports as the nearest of Android's own.
const CLASSES: [(&str, Role); 9] = [
    ("EditText", Role::Field),
    ("AutoCompleteTextView", Role::Field),
    ("RadioButton", Role::Radio),
    ("Spinner", Role::Combo),
    ("SeekBar", Role::Slider),
    ("RatingBar", Role::Slider),
    ("WebView", Role::Canvas),
    ("SurfaceView", Role::Canvas),
    ("TextureView", Role::Canvas),
];
const LISTS: [&str; 3] = ["ListView", "GridView", "RecyclerView"];

/// Returns nothing unless the output has a whole dump in it.
pub fn parse(output: &str) -> Option<Hierarchy> {
    let xml = output
        .get(output.find("<hierarchy")?..output.rfind("</hierarchy>")? + "</hierarchy>".len())?;
    let document = xml::parse(xml, DEEPEST).ok()?;
    let (mut views, mut ids) = (Vec::new(), Vec::new());
    for node in document
        .descendants()
        .filter(|node| node.has_tag_name("node"))
        .take(WIDGETS)
    {
        let parent = node
            .parent()
            .and_then(|parent| ids.binary_search(&parent.id().get()).ok());
        let area = node
            .attribute("bounds")
            .and_then(rectangle)
            .unwrap_or_default();
        ids.push(node.id().get());
        views.push(View {
            parent,
            attributes: node
                .attributes()
                .map(|one| (one.name().into(), one.value().into()))
                .collect(),
            widget: Widget::new(Role::Area, area),
        });
    }
    Some(Hierarchy(views)).filter(|all| !all.0.is_empty())
}

/// The screen of a dump that was saved. An error has the line, and the cause.
pub fn screen_of_dump(text: &str) -> Result<Screen, (u32, String)> {
    let hierarchy = parse(text).ok_or_else(|| match xml::parse(text, DEEPEST) {
        Err(XmlError::Malformed(error)) if text.contains("<hierarchy") => {
            (error.pos().row, error.to_string())
        }
        _ => (1, "it has no <hierarchy> with a <node> in it".into()),
    })?;
    let window = Window::new(Kind::Window, hierarchy.0[0].widget.area);
    let mut screen = Screen {
        windows: vec![window],
        ..Screen::default()
    };
    add_widgets(&mut screen, hierarchy);
    Ok(screen)
}

/// Whether a dump is about as large as the topmost window. Accessibility learns of a new dialog a little late.
pub fn fits(output: &str, screen: &Screen) -> bool {
    let root = output
        .split_once(" bounds=\"")
        .and_then(|(_, rest)| rectangle(rest.split('"').next()?));
    let size = |area: Area| u64::from(area.width) * u64::from(area.height);
    root.zip(screen.windows.first()).is_some_and(|(root, top)| {
        let common = root.overlap(top.area).map_or(0, size);
        3 * common >= 2 * size(root).max(size(top.area))
    })
}

/// Whether a view at a pixel says that it takes a long press. For most others, that is only a slow tap.
pub fn takes_long_press(screen: &Screen, pixel: Pixel) -> bool {
    let mut views = screen.hierarchy.iter().flat_map(|all| &all.0);
    views.any(|view| view.is("long-clickable") && view.widget.area.contains(pixel))
}

fn is_field(view: &View) -> bool {
    role_of(view, None, Kind::Window) == Some(Role::Field)
}

fn lacks_hint(view: &View) -> bool {
    is_field(view) && !view.attributes.iter().any(|(name, _)| name == "hint")
}

/// An empty field gives its hint as its text, and before Android 16 `uiautomator dump` does not tell hints.
pub fn may_show_unknown_hint(hierarchy: &Hierarchy) -> bool {
    let mut fields = hierarchy.0.iter().filter(|view| lacks_hint(view));
    fields.any(|view| view.is("focused") && !view.get("text").is_empty())
}

/// The hints that [`FOCUSED_HINT`] has printed.
pub fn hints_in(output: &str) -> impl Iterator<Item = String> {
    let hints = output
        .lines()
        .filter_map(|line| line.split_once("hintText=")?.1.rsplit_once(" label="));
    hints
        .map(|(hint, _)| hint.to_owned())
        .filter(|hint| hint != "null")
}

/// Marks the fields that show one of these hints. The hint does not become a name, as the field would have
/// that only at times.
pub fn add_hints(hierarchy: &mut Hierarchy, hints: &HashSet<String>) {
    for view in &mut hierarchy.0 {
        if lacks_hint(view) && hints.contains(view.get("text")) {
            view.attributes.push(("showing-hint".into(), "true".into()));
        }
    }
}

/// Returns nothing for a view that only holds others.
fn role_of(view: &View, parent: Option<&View>, kind: Kind) -> Option<Role> {
    let class = view.get("class");
    let known = CLASSES.iter().find(|(end, _)| class.ends_with(end));
    let is_list = |view: &View| LISTS.iter().any(|end| view.get("class").ends_with(end));
    Some(match known {
        Some((_, role)) => *role,
        None if view.is("checkable") => Role::Check,
        None if view.is("scrollable") => Role::List,
        None if is_list(view) => return None,
        None if view.is("clickable")
            || view.is("long-clickable")
            || parent.is_some_and(is_list) =>
        {
            match kind {
                Kind::Popup => Role::Item,
                Kind::Window if parent.is_some_and(is_list) => Role::Row,
                _ => Role::Button,
            }
        }
        None if class.ends_with("TextView") && !view.get("resource-id").is_empty() => Role::Label,
        None if view.get("text").is_empty() && view.get("content-desc").is_empty() => return None,
        None => Role::Label,
    })
}

/// The first text in the view at `index`, or in one of those inside it.
fn label_of<'a>(views: &'a [View], index: usize, attributes: &[&str]) -> &'a str {
    let inner = views[index + 1..]
        .iter()
        .take_while(|view| view.parent >= Some(index));
    let mut texts = [&views[index]]
        .into_iter()
        .chain(inner)
        .flat_map(|view| attributes.iter().map(|name| view.get(name)));
    texts.find(|text| !text.is_empty()).unwrap_or_default()
}

/// Gives the topmost window of a screen its widgets.
pub fn add_widgets(screen: &mut Screen, mut hierarchy: Hierarchy) {
    let (Some(window), views) = (screen.windows.first_mut(), &mut hierarchy.0) else {
        return;
    };
    let mut depths = Vec::new();
    for index in 0..views.len() {
        let view = &views[index];
        let role = role_of(view, view.parent.map(|parent| &views[parent]), window.kind);
        let (id, text) = (view.get("resource-id"), view.get("text"));
        let text = match role {
            Some(Role::Field) if text == view.get("hint") || view.is("showing-hint") => "",
            Some(Role::Combo) => label_of(views, index, &["text"]),
            _ => text,
        };
        let has_label = matches!(
            role,
            Some(Role::Button | Role::Check | Role::Radio | Role::Item | Role::Row)
        );
        let label = if has_label {
            label_of(views, index, &["text", "content-desc"])
        } else {
            ""
        };
        let mut names = Vec::new();
        for name in [
            label,
            view.get("content-desc"),
            view.get("hint"),
            id.rsplit('/').next().unwrap_or(id),
            id,
        ] {
            if (1..=LONGEST_NAME).contains(&name.len()) && !names.iter().any(|known| known == name)
            {
                names.push(name.to_owned());
            }
        }
        let shown = view.widget.area.overlap(window.area);
        let widget = Widget {
            handle: 0,
            role: role.unwrap_or(Role::Area),
            state: State::default()
                .with(State::DISABLED, view.get("enabled") == "false")
                .with(State::CHECKED, view.is("checked") || view.is("selected"))
                .with(State::FOCUSED, view.is("focused"))
                .with(State::MASKED, view.is("password")),
            depth: view.parent.map_or(1, |parent| depths[parent]),
            area: shown.unwrap_or(view.widget.area),
            names,
            alias: String::new(),
            clearer_name: String::new(),
            text: if has_label || view.is("password") {
                ""
            } else {
                &text[..text.floor_char_boundary(LONGEST_TEXT)]
            }
            .into(),
        };
        let is_listed = role.is_some() && shown.is_some();
        depths.push(widget.depth.saturating_add(is_listed.into()));
        window.widgets.extend(is_listed.then(|| widget.clone()));
        views[index].widget = widget;
    }
    screen.hierarchy = Some(hierarchy);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Name;

    const DUMP: &str = r#"UI hierchary dumped to: /a.xml
<?xml version='1.0' encoding='UTF-8' standalone='yes' ?><hierarchy rotation="0">
<node class="android.widget.FrameLayout" bounds="[0,0][100,300]">
  <node class="android.widget.ListView" resource-id="org.app:id/notes" bounds="[0,0][100,100]">
    <node class="android.widget.LinearLayout" bounds="[0,0][100,50]">
      <node class="android.widget.TextView" text="Milk &amp; tea" bounds="[0,20][50,50]"/>
    </node>
  </node>
  <node class="android.widget.EditText" text="7" resource-id="org.app:id/amount" focused="true" bounds="[0,100][100,150]"/>
  <node class="android.widget.ImageButton" content-desc="Send" clickable="true" enabled="false" bounds="[0,150][100,200]"/>
  <node class="android.widget.Button" text="Under the bar" clickable="true" bounds="[0,250][100,300]"/>
</node></hierarchy>"#;

    fn screen() -> Screen {
        let area = rectangle("[0,10][100,250]").unwrap();
        let window = Window {
            kind: Kind::Window,
            title: "Main".into(),
            area,
            widgets: Vec::new(),
            chooser: None,
        };
        let mut screen = Screen {
            windows: vec![window],
            ..Screen::default()
        };
        add_widgets(&mut screen, parse(DUMP).unwrap());
        screen
    }

    #[test]
    fn views_become_widgets() {
        let expected = r#"window "Main", 100x240
  row "Milk & tea" at 0 0, 100x40
    label "Milk & tea" 2 at 0 10, 50x30
  field "amount" at 0 90, 100x50, focused, text "7", also "org.app:id/amount"
  button "Send" at 0 140, 100x50, disabled
"#;
        assert_eq!(screen().to_string(), expected);
    }

    #[test]
    fn a_hint_is_no_text() {
        let text_of = |attributes: &str, said: &str| {
            let mut hierarchy = parse(&DUMP.replace(r#"text="7""#, attributes)).unwrap();
            add_hints(&mut hierarchy, &hints_in(said).collect());
            let mut screen = Screen {
                windows: vec![Window::new(Kind::Window, Area::new(0, 0, 100, 300))],
                ..Screen::default()
            };
            add_widgets(&mut screen, hierarchy);
            screen.find(&Name::first("amount")).unwrap().text.clone()
        };
        assert_eq!(text_of(r#"text="Sum" hint="Sum""#, ""), "");
        assert_eq!(text_of(r#"text="7" hint="Sum""#, ""), "7");
        assert_eq!(text_of(r#"text="Sum""#, "  hintText=Sum label=null"), "");
        assert_eq!(
            text_of(r#"text="null""#, "  hintText=null label=null"),
            "null"
        );
    }

    #[test]
    fn a_name_may_be_a_path_in_either_dialect() {
        let screen = screen();
        let name = |text: &str| Name {
            text: text.into(),
            number: 1,
        };
        let top = |text: &str| screen.find(&name(text)).map(|widget| widget.area.y);
        assert_eq!(top("//node[@text='7']"), Some(100));
        assert_eq!(top("/hierarchy/*/android.widget.ImageButton[1]"), Some(150));
        assert_eq!(top("//*[contains(@text, 'tea')]/.."), Some(10));
        assert_eq!(top("//node[@text='8']"), None);
        for bad in [
            "//node[",
            "//node[nonsense()]",
            "//x:node",
            "//*[@x:a]",
            "//*[x:f()]",
            "//*[$x:a]",
            &"(".repeat(9000).replace("(((", "//("),
        ] {
            assert!(
                screen.obstacle(&name(bad)).unwrap().contains("XPath"),
                "{bad}"
            );
        }
    }

    #[test]
    fn a_failed_or_cut_dump_is_none() {
        for output in [
            "ERROR: could not get idle state.",
            &DUMP[..400],
            "</hierarchy>                <hierarchy",
            &DUMP.replace("&amp;", "&"),
        ] {
            assert_eq!(parse(output), None);
        }
    }
}
