//! The windows of a device, as `dumpsys window` tells them.

use crate::screen::{Area, Kind, Screen, Window};

/// The types of `WindowManager.LayoutParams`, which Android 8 prints as numbers and later ones as names.
const TYPES: [(&str, &str, Purpose); 11] = [
    ("1", "BASE_APPLICATION", Purpose::Own(Kind::Window)),
    ("2", "APPLICATION", Purpose::Own(Kind::Dialog)),
    ("4", "DRAWN_APPLICATION", Purpose::Own(Kind::Dialog)),
    ("1000", "APPLICATION_PANEL", Purpose::Own(Kind::Popup)),
    ("1002", "APPLICATION_SUB_PANEL", Purpose::Own(Kind::Popup)),
    (
        "1003",
        "APPLICATION_ATTACHED_DIALOG",
        Purpose::Own(Kind::Dialog),
    ),
    (
        "1005",
        "APPLICATION_ABOVE_SUB_PANEL",
        Purpose::Own(Kind::Popup),
    ),
    ("2000", "STATUS_BAR", Purpose::Bar),
    ("2019", "NAVIGATION_BAR", Purpose::Bar),
    ("2024", "NAVIGATION_BAR_PANEL", Purpose::Taskbar),
    ("2011", "INPUT_METHOD", Purpose::Keyboard),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    /// It is part of an application.
    Own(Kind),
    /// Even a hidden one comes back at a touch.
    Bar,
    Taskbar,
    Keyboard,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct WindowRecord {
    /// As in `1a2b3c u0 TITLE`.
    name: String,
    package: Option<String>,
    purpose: Option<Purpose>,
    frame: Option<Area>,
    is_visible: Option<bool>,
    /// Whether touches pass through it.
    is_untouchable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Windows {
    /// The topmost first.
    records: Vec<WindowRecord>,
    /// The name of the window that has the focus. There is none while one activity gives way to another.
    pub focus: Option<String>,
}

/// As in `[0,63][1080,1920]`.
pub fn rectangle(text: &str) -> Option<Area> {
    let mut numbers = text.split(['[', ']', ',']).filter(|part| !part.is_empty());
    let mut next = || numbers.next()?.parse::<i16>().ok();
    let (x, y, right, bottom) = (next()?, next()?, next()?, next()?);
    Some(Area::new(
        x,
        y,
        right.checked_sub(x)?.try_into().ok()?,
        bottom.checked_sub(y)?.try_into().ok()?,
    ))
}

/// An area without a bar that lies along one of its edges.
fn without(area: Area, bar: Area) -> Area {
    let Some(common) = area.overlap(bar) else {
        return area;
    };
    let mut rest = area;
    if common.width == area.width && bar.height < bar.width / 3 {
        rest.height -= common.height;
        rest.y = rest
            .y
            .saturating_add_unsigned(if common.y == area.y { common.height } else { 0 });
    } else if common.height == area.height && bar.width < bar.height / 3 {
        rest.width -= common.width;
        rest.x = rest
            .x
            .saturating_add_unsigned(if common.x == area.x { common.width } else { 0 });
    }
    rest
}

impl WindowRecord {
    fn read(&mut self, line: &str) {
        let value = |key: &str| {
            line.split([' ', '}'])
                .find_map(|word| word.strip_prefix(key))
        };
        if line.starts_with("mOwnerUid=") && self.package.is_none() {
            self.package = value("package=").map(String::from);
        } else if line.starts_with("mAttrs=") && self.purpose.is_none() {
            let known = TYPES
                .iter()
                .find(|(number, name, _)| [Some(*number), Some(*name)].contains(&value("ty=")));
            self.purpose = known.map(|(.., purpose)| *purpose);
        } else if line.starts_with("fl=") {
            self.is_untouchable = line.split([' ', '=']).any(|flag| flag == "NOT_TOUCHABLE");
        } else if line.starts_with("mFrame=") || line.starts_with("Frames:") {
            self.frame = self
                .frame
                .or_else(|| rectangle(value("mFrame=").or(value("frame="))?));
        } else if let Some(word) = line.strip_prefix("isVisible=") {
            self.is_visible.get_or_insert(word == "true");
        }
    }

    fn shows(&self) -> bool {
        self.is_visible != Some(false)
    }

    /// A taskbar shares its type with the overlays that draw the display's round corners. Those take no
    /// touch, although not every release gives them the flag for that.
    fn is_bar(&self) -> bool {
        let is_decor = self.is_untouchable || self.title().starts_with("ScreenDecor");
        self.purpose == Some(Purpose::Bar)
            || (self.purpose == Some(Purpose::Taskbar) && self.shows() && !is_decor)
    }

    fn title(&self) -> &str {
        self.name.splitn(3, ' ').nth(2).unwrap_or_default()
    }
}

impl Windows {
    pub fn parse(text: &str) -> Self {
        let mut windows = Self::default();
        for line in text.lines().map(str::trim) {
            let name = || Some(line.split_once("Window{")?.1.rsplit_once('}')?.0.to_owned());
            if line.starts_with("Window #") {
                windows.records.push(WindowRecord {
                    name: name().unwrap_or_default(),
                    ..WindowRecord::default()
                });
            } else if line.starts_with("mCurrentFocus=") {
                windows.focus = windows.focus.or_else(name);
            } else if let Some(record) = windows.records.last_mut() {
                record.read(line);
            }
        }
        windows
    }

    /// The window with the focus, and those below it.
    fn stack(&self) -> impl Iterator<Item = &WindowRecord> {
        self.records
            .iter()
            .skip_while(|record| Some(&record.name) != self.focus.as_ref())
    }

    /// The package of the window with the focus.
    pub fn package(&self) -> Option<&str> {
        self.stack().next()?.package.as_deref()
    }

    /// The activity in front, as `PACKAGE/CLASS`.
    pub fn activity(&self) -> Option<&str> {
        let record = self
            .stack()
            .find(|record| record.purpose == Some(Purpose::Own(Kind::Window)));
        record.map(WindowRecord::title)
    }

    pub fn has_keyboard(&self) -> bool {
        self.records.iter().any(|record| {
            record.purpose == Some(Purpose::Keyboard) && record.is_visible == Some(true)
        })
    }

    /// The frames of the system's bars.
    pub fn bars(&self) -> Vec<Area> {
        let bars = self.records.iter().filter(|record| record.is_bar());
        bars.filter_map(|record| record.frame).collect()
    }

    /// A package's windows without the system's bars, and without widgets, if it has the focus.
    pub fn screen_of(&self, package: &str) -> Option<Screen> {
        let bars = self.bars();
        let window = |record: &WindowRecord| {
            let Some(Purpose::Own(kind)) = record
                .purpose
                .filter(|_| record.package.as_deref() == Some(package) && record.shows())
            else {
                return None;
            };
            let area = bars
                .iter()
                .fold(record.frame?, |area, bar| without(area, *bar));
            let class = record
                .title()
                .rsplit(['/', '.'])
                .next()
                .filter(|_| kind == Kind::Window);
            (area.width > 0 && area.height > 0).then(|| Window {
                kind,
                title: class.unwrap_or_default().into(),
                area,
                widgets: Vec::new(),
                chooser: None,
            })
        };
        window(self.stack().next()?)?;
        let mut screen = Screen {
            windows: self.stack().filter_map(window).collect(),
            ..Screen::default()
        };
        for area in bars.into_iter().chain([screen.bounds()]) {
            screen.size.width = screen
                .size
                .width
                .max(area.width.saturating_add_signed(area.x));
            screen.size.height = screen
                .size
                .height
                .max(area.height.saturating_add_signed(area.y));
        }
        Some(screen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANDROID_8: &str = "
  Window #0 Window{1 u0 NavigationBar}:
    mOwnerUid=10027 mShowToOwnerOnly=false package=com.android.systemui appop=NONE
    mAttrs=WM.LayoutParams{(0,0)(fillxfill) sim=#20 ty=2019 fl=#21840068 fmt=-3}
    mFrame=[1794,0][1920,1080] last=[1794,0][1920,1080]
    isVisible=false
  Window #1 Window{2 u0 org.app/org.app.Main}:
    mOwnerUid=10080 mShowToOwnerOnly=true package=org.app appop=NONE
    mAttrs=WM.LayoutParams{(0,0)(fillxfill) sim=#120 ty=1 fl=#81810100}
    mFrame=[0,0][1920,1080] last=[0,0][1920,1080]
    Frames: containing=[0,0][9,9] parent=[0,0][9,9]
    isVisible=true
  mCurrentFocus=Window{2 u0 org.app/org.app.Main}";

    const ANDROID_14: &str = "
  Window #0 Window{1 u0 StatusBar}:
    mOwnerUid=10144 showForAllUsers=true package=com.android.systemui appop=NONE
    mAttrs={(0,0)(fillx63) gr=TOP sim={adjust=pan} ty=STATUS_BAR fmt=TRANSLUCENT
    Frames: parent=[0,0][1080,1920] display=[0,0][1080,1920] frame=[0,0][1080,63] last=[0,0][9,9]
  Window #1 Window{2 u0 org.app/org.app.Main}:
    mOwnerUid=10080 showForAllUsers=false package=org.app appop=NONE
    mAttrs={(0,0)(wrapxwrap) gr=CENTER ty=APPLICATION fmt=TRANSLUCENT
    Frames: parent=[0,0][1080,1920] display=[0,0][1080,1920] frame=[40,700][1040,1200] last=[0,0][9,9]
    isVisible=true
  Window #2 Window{3 u0 org.app/org.app.Main}:
    mOwnerUid=10080 showForAllUsers=false package=org.app appop=NONE
    mAttrs={(0,0)(fillxfill) sim={adjust=resize} ty=BASE_APPLICATION}
    Frames: parent=[0,0][1080,1920] display=[0,0][1080,1920] frame=[0,0][1080,1920] last=[0,0][9,9]
    isVisible=true
  mCurrentFocus=null
  mCurrentFocus=Window{2 u0 org.app/org.app.Main}
      mFrame=[0,0][1,1]";

    fn windows(text: &str) -> Vec<(Kind, Option<Area>)> {
        let all = Windows::parse(text).screen_of("org.app").unwrap().windows;
        all.into_iter()
            .map(|window| (window.kind, Some(window.area)))
            .collect()
    }

    #[test]
    fn old_and_new_forms_give_windows_without_the_bars() {
        assert_eq!(
            windows(ANDROID_8),
            [(Kind::Window, rectangle("[0,0][1794,1080]"))]
        );
        assert_eq!(
            windows(ANDROID_14),
            [
                (Kind::Dialog, rectangle("[40,700][1040,1200]")),
                (Kind::Window, rectangle("[0,63][1080,1920]"))
            ]
        );
        assert_eq!(
            Windows::parse(ANDROID_14).activity(),
            Some("org.app/org.app.Main")
        );
    }

    #[test]
    fn of_the_panels_only_a_taskbar_is_a_bar() {
        for (title, flags, bottom) in [
            ("Taskbar", "NOT_FOCUSABLE", 1800),
            ("ScreenDecorOverlayBottom", "NOT_FOCUSABLE", 1920),
            ("Corners", "NOT_FOCUSABLE NOT_TOUCHABLE", 1920),
        ] {
            let panel = format!(
                "Window #0 Window{{9 u0 {title}}}:
                   mAttrs={{(0,0)(fillxwrap) gr=BOTTOM ty=NAVIGATION_BAR_PANEL fmt=TRANSLUCENT
                     fl={flags}
                   Frames: parent=[0,0][1080,1920] frame=[0,1800][1080,1920]
                   isVisible=true{ANDROID_14}"
            );
            let expected = rectangle(&format!("[0,63][1080,{bottom}]"));
            assert_eq!(windows(&panel)[1].1, expected, "{title}");
        }
    }

    #[test]
    fn a_package_without_the_focus_has_no_screen() {
        let covered = ANDROID_14.replace(
            "mCurrentFocus=Window{2 u0 org.app/org.app.Main}",
            "mCurrentFocus=Window{1 u0 StatusBar}",
        );
        assert_eq!(Windows::parse(&covered).screen_of("org.app"), None);
    }
}
