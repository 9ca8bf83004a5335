//! The command line of `test-all`.

use super::step::Scope;
use crate::error::Error;

#[derive(Debug, PartialEq)]
pub(super) struct Options {
    pub(super) scope: Scope,
    /// Empty unless steps were chosen.
    pub(super) only: Vec<&'static str>,
    /// The steps in which a skip is a failure.
    pub(super) required: Vec<&'static str>,
}

impl Options {
    pub(super) fn parse(arguments: &[String], all: &[&'static str]) -> Result<Self, Error> {
        let known = |name: &String| {
            let unknown =
                || Error::Usage(format!("`{name}` is none of the steps {}", all.join(", ")));
            all.iter().copied().find(|step| step == name).ok_or_else(unknown)
        };
        let mut options = Self { scope: Scope::Change, only: Vec::new(), required: Vec::new() };
        let mut may_skip = Vec::new();
        for group in arguments.chunk_by(|_, word| !word.starts_with('-')) {
            let steps = || group[1..].iter().map(known).collect::<Result<Vec<_>, _>>();
            match (group[0].as_str(), group.len() - 1) {
                ("--quick", 0) if options.scope == Scope::Change => options.scope = Scope::Quick,
                ("--full", 0) if options.scope == Scope::Change => options.scope = Scope::Full,
                ("--require", 0) => options.required.extend(all),
                ("--require", _) => options.required.extend(steps()?),
                ("--may-skip", _) => may_skip.extend(steps()?),
                ("--only", 0) => return Err(Error::Usage("--only needs a step".into())),
                ("--only", _) => options.only.extend(steps()?),
                _ => {
                    let words = group.join(" ");
                    return Err(Error::Usage(format!("test-all does not take `{words}` here")));
                }
            }
        }
        options.required.extend(&options.only);
        options.required.retain(|step| !may_skip.contains(step));
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options, Error> {
        let arguments = Vec::from_iter(line.split_whitespace().map(String::from));
        Options::parse(&arguments, &["docs", "clippy", "neon"])
    }

    #[test]
    fn require_covers_all_steps_or_those_named() {
        let required = |line| parse(line).unwrap().required;
        assert_eq!(required(""), [""; 0]);
        assert_eq!(required("--require"), ["docs", "clippy", "neon"]);
        assert_eq!(required("--require docs clippy"), ["docs", "clippy"]);
        assert_eq!(required("--only neon"), ["neon"]);
        assert_eq!(required("--may-skip docs --require"), ["clippy", "neon"]);
        assert_eq!(required("--require --may-skip").len(), 3);
    }

    #[test]
    fn a_run_has_one_scope() {
        let scope = |line| parse(line).unwrap().scope;
        let scopes = ["", "--quick", "--only neon --full"].map(scope);
        assert_eq!(scopes, [Scope::Change, Scope::Quick, Scope::Full]);
    }

    #[test]
    fn mistakes_are_refused() {
        for line in
            ["--require dogs", "--only", "--requir", "neon", "--full neon", "--quick --full"]
        {
            assert!(matches!(parse(line), Err(Error::Usage(_))), "{line}");
        }
    }
}
