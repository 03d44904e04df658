//! What Xlib and GDK print before they end a program over an error from the X server.

/// Such a report has no more lines than this.
const LONGEST_REPORT: usize = 14;

/// The error and its request, if that is the last thing in a program's output.
pub fn x_error(output: &str) -> Option<String> {
    let after = |mark: &str| {
        let mut lines = output.lines().rev().take(LONGEST_REPORT);
        lines.find_map(|line| Some(line.split_once(mark)?.1.trim()))
    };
    let (error, request) = match after("X Error of failed request:") {
        Some(error) => (error, after("Major opcode of failed request:")?),
        None => (
            after("The error was '")?.trim_end_matches("'."),
            after(" request_code ")?,
        ),
    };
    let request = request.split(" minor_code").next().unwrap_or(request);
    Some(format!("{error} in request {request}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_report_at_the_end_counts() {
        let output = "X Error of failed request:  BadWindow (invalid Window parameter)\n  \
            Major opcode of failed request:  8 (X_MapWindow)\n  Serial number of failed request:  7\n";
        assert_eq!(
            x_error(output).unwrap(),
            "BadWindow (invalid Window parameter) in request 8 (X_MapWindow)"
        );
        let later = "fine\n".repeat(LONGEST_REPORT);
        assert_eq!(x_error(&format!("{output}{later}")), None);
    }
}
