//! Runs this test program again, with and without `CI=true`.

use std::process::Command;

#[test]
fn a_missing_tool_is_reported_and_fails_in_ci() {
    const INNER: &str = "TWINSTEP_INNER_TEST";
    if std::env::var_os(INNER).is_some() {
        return assert!(!twinstep_testing::has_tools(&["twinstep-no-such-tool"]));
    }
    for (ci, passes) in [("false", true), ("true", false)] {
        let mut inner = Command::new(std::env::current_exe().unwrap());
        let output = inner.env(INNER, "1").env("CI", ci).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), passes, "{text}");
        assert!(text.contains("twinstep-no-such-tool is not installed"), "{text}");
    }
}
