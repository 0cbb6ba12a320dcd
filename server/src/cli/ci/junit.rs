//! A JUnit report, in which each job is a test.

use std::io::{self, Write};

use super::{Case, Findings};
use crate::model::Outcome;
use crate::view::printable;

pub(in crate::cli) fn junit(findings: &Findings, output: &mut impl Write) -> io::Result<()> {
    let Findings {
        cases, complaints, ..
    } = findings;
    let count = |fits: fn(Outcome) -> bool| cases.iter().filter(|it| fits(it.outcome)).count();
    let totals = format!(
        r#"name="ranklens" tests="{}" failures="{}" errors="{}" skipped="{}""#,
        cases.len() + complaints.len(),
        count(Outcome::is_bad),
        complaints.len(),
        count(|outcome| outcome == Outcome::Unknown),
    );
    writeln!(output, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(output, "<testsuites {totals}>\n  <testsuite {totals}>")?;
    cases.iter().try_for_each(|case| write_case(case, output))?;
    for complaint in complaints.iter().map(|it| escaped(it)) {
        writeln!(
            output,
            r#"    <testcase classname="ranklens" name="{complaint}"><error message="{complaint}"/></testcase>"#
        )?;
    }
    writeln!(output, "  </testsuite>\n</testsuites>")
}

fn write_case(case: &Case, output: &mut impl Write) -> io::Result<()> {
    let (name, message) = (escaped(&case.name), escaped(&case.headline));
    write!(
        output,
        r#"    <testcase classname="ranklens" name="{name}""#
    )?;
    if let Some(site) = case.site.as_ref().filter(|_| case.outcome.is_bad()) {
        let file = escaped(&site.path_in_checkout());
        write!(output, r#" file="{file}" line="{}""#, site.line)?;
    }
    match case.outcome {
        Outcome::Finished => writeln!(output, "/>"),
        // It has not passed, and may still run.
        Outcome::Unknown => writeln!(output, r#"><skipped message="{message}"/></testcase>"#),
        Outcome::Failed | Outcome::Stuck => {
            let details = Vec::from_iter(case.details.lines().map(escaped)).join("\n");
            let kind = case.outcome.as_str();
            writeln!(
                output,
                r#"><failure message="{message}" type="{kind}">{details}</failure></testcase>"#
            )
        }
    }
}

/// One line, without the characters that XML forbids.
fn escaped(text: &str) -> String {
    printable(text)
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
