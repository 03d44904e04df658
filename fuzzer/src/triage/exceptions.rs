//! Exceptions that a Python or Java program has not caught. Its event loop prints them and goes on.

use super::criticals::{Critical, LONGEST_MESSAGE};

/// Frames in these are the Java library's, and not the program's.
const JAVA_LIBRARY: [&str; 5] = ["at java.", "at javax.", "at jdk.", "at sun.", "at com.sun."];

/// Each is known by the line of the program that has raised it.
pub fn exceptions_in(output: &str) -> impl Iterator<Item = Critical> {
    let mut lines = output.lines();
    std::iter::from_fn(move || {
        while let Some(line) = lines.next() {
            let (frames, mut rest) = (
                lines.clone().take_while(is_frame).map(str::trim),
                lines.clone(),
            );
            let found = if line == "Traceback (most recent call last):" {
                rest.find(|line| !is_frame(line))
                    .zip(frames.filter(|line| line.starts_with("File \"")).last())
            } else if let Some((_, what)) = line
                .strip_prefix("Exception in thread \"")
                .and_then(|rest| rest.split_once("\" "))
            {
                let is_own =
                    |frame: &&str| !JAVA_LIBRARY.iter().any(|start| frame.starts_with(start));
                Some(what).zip(frames.clone().find(is_own).or(frames.clone().next()))
            } else {
                None
            };
            if let Some((what, frame)) = found {
                let [what, frame] =
                    [what, frame].map(|text| &text[..text.floor_char_boundary(LONGEST_MESSAGE)]);
                return Some(Critical {
                    message: format!("uncaught {what} ({frame})"),
                    pattern: frame.into(),
                });
            }
        }
        None
    })
}

fn is_frame(line: &&str) -> bool {
    line.starts_with([' ', '\t'])
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_is_known_by_the_programs_innermost_frame() {
        let output = "\
Exception in Tkinter callback
Traceback (most recent call last):
  File \"/usr/lib/python3.11/tkinter/__init__.py\", line 1948, in __call__
    return self.func(*args)
  File \"/opt/sums.py\", line 7, in divide
    return 1 / 0
           ~~^~~
ZeroDivisionError: division by zero
Exception in thread \"AWT-EventQueue-0\" java.lang.IndexOutOfBoundsException: Index 3
\tat java.base/java.util.ArrayList.get(ArrayList.java:427)
\tat org.example.Sheet.row(Sheet.java:12)
\tat org.example.Main.click(Main.java:40)
Traceback (most recent call last):";
        let messages: Vec<_> = super::exceptions_in(output)
            .map(|one| one.message)
            .collect();
        assert_eq!(
            messages,
            [
                "uncaught ZeroDivisionError: division by zero (File \"/opt/sums.py\", line 7, in divide)",
                "uncaught java.lang.IndexOutOfBoundsException: Index 3 (at org.example.Sheet.row(Sheet.java:12))"
            ]
        );
    }
}
