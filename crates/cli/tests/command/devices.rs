//! `inkwash devices`, with no GPU in sight.

use crate::{Desk, succeed, texts};

#[test]
fn devices_says_what_works_and_why_the_rest_does_not() {
    let [list, _] = succeed(Desk::new().command("devices"));
    let usable: Vec<bool> = list.lines().map(|line| !line.contains("unavailable: ")).collect();
    assert!(list.starts_with("cpu ") && usable == [true, false, false], "{list}");
}

#[test]
fn the_check_of_devices_reports_on_each_and_fails_for_a_named_one_that_is_missing() {
    let [report, _] = succeed(Desk::new().command("devices --check"));
    for part in ["\ncpu, --precision auto\n", "passed  self-test", "timed   attention: "] {
        assert!(report.contains(part), "{report}");
    }
    assert_eq!(report.matches("  unavailable: ").count(), 2, "{report}");

    let output = Desk::new().command("devices --check --device cuda:1").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(texts(output)[0].contains("cuda:1, --precision auto\n  unavailable: "));
}

#[test]
fn a_check_that_outlasts_its_timeout_fails_and_the_report_goes_on() {
    let line = "devices --check --device cpu --precision f32 --precision auto --timeout 1e-6";
    let output = Desk::new().command(line).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let [report, _] = texts(output);
    assert_eq!(report.matches("FAILED  the next check was silent").count(), 2, "{report}");
}
