//! Prompts with choices in them: `{red|blue}`, and `__name__` for a line of `name.txt`.

use std::collections::HashMap;
use std::path::PathBuf;

use inkwash_weights::excerpt;
use rand_mt::Mt;

use crate::metadata::search::{self, Sought};
use crate::request::tags::LONGEST_PROMPT;
use crate::request::text_file;
use crate::{Error, Request, Result};

/// Of braces and word lists inside each other.
const DEEPEST: usize = 32;
/// For one prompt.
const MOST_CHOICES: usize = 10_000;
/// Of a word list, in bytes.
const LARGEST_LIST: usize = 16 << 20;
const SETTINGS: [&str; 2] = ["prompt", "negative-prompt"];

type Template = Vec<Piece>;

enum Piece {
    Text(String),
    /// The position of its options in [`Wildcards::choices`].
    Choice(usize),
}

/// A request's two prompts, with all the word lists that they can reach.
pub(super) struct Wildcards {
    prompts: [Option<Template>; 2],
    choices: Vec<Vec<Template>>,
}

impl Wildcards {
    /// `None` for a request that does not ask for wildcards.
    pub(super) fn of(request: &Request, folders: &[PathBuf]) -> Result<Option<Self>> {
        if !request.wildcards {
            return Ok(None);
        }
        let mut parser = Parser { folders, choices: Vec::new(), lists: HashMap::new() };
        let mut parse = |i: usize, text: &Option<String>| {
            let template = text.as_deref().map(|text| parser.template(text, 0));
            template.transpose().map_err(|why| Error::setting(SETTINGS[i], why))
        };
        let prompts = [parse(0, &request.prompt)?, parse(1, &request.negative_prompt)?];
        Ok(Some(Self { prompts, choices: parser.choices }))
    }

    /// The request for its first picture alone, with its choices made. One without wildcards stays whole.
    pub(super) fn first(request: &Request, folders: &[PathBuf]) -> Result<Request> {
        let request = request.clone().seeded();
        Self::of(&request, folders)?.map_or(Ok(request.clone()), |all| all.choose(&request, 0))
    }

    /// The request for one picture of a seeded `request`.
    pub(super) fn choose(&self, request: &Request, index: usize) -> Result<Request> {
        let mut one = request.for_pictures(index, 1).wildcards(false);
        let mut random = Mt::new(one.seed.unwrap_or(0) as u32);
        let texts = [&mut one.prompt, &mut one.negative_prompt];
        for (i, (text, template)) in texts.into_iter().zip(&self.prompts).enumerate() {
            let Some(template) = template else { continue };
            let chosen = self.fill(template, &mut random).ok_or_else(|| {
                let limits = format!("{LONGEST_PROMPT} bytes or {MOST_CHOICES} choices");
                Error::setting(SETTINGS[i], format!("its wildcards pass {limits}; use fewer"))
            })?;
            one.templates[i] = text.replace(chosen).filter(|given| Some(given) != text.as_ref());
        }
        Ok(one)
    }

    fn fill(&self, template: &Template, random: &mut Mt) -> Option<String> {
        let (mut text, mut open, mut choices) = (String::new(), vec![template.iter()], 0);
        while let Some(pieces) = open.last_mut() {
            match pieces.next() {
                Some(Piece::Text(words)) => text += words,
                Some(&Piece::Choice(i)) => {
                    let options = &self.choices[i];
                    open.push(options[random.next_u32() as usize % options.len()].iter());
                    choices += 1;
                }
                None => drop(open.pop()),
            }
            if text.len() > LONGEST_PROMPT || choices > MOST_CHOICES {
                return None;
            }
        }
        Some(text)
    }
}

/// Its errors are the cause and the remedy.
struct Parser<'a> {
    folders: &'a [PathBuf],
    choices: Vec<Vec<Template>>,
    /// `None` while the list is being read.
    lists: HashMap<String, Option<usize>>,
}

impl Parser<'_> {
    fn template(&mut self, mut text: &str, depth: usize) -> Result<Template, String> {
        self.pieces(&mut text, &[], depth)
    }

    /// Reads `rest` up to one of the `ends`, or to its own.
    fn pieces(&mut self, rest: &mut &str, ends: &[char], depth: usize) -> Result<Template, String> {
        if depth > DEEPEST {
            return Err(format!("its wildcards are nested more than {DEEPEST} deep; use fewer"));
        }
        let mut pieces = Template::new();
        while let Some(next) = rest.chars().next().filter(|next| !ends.contains(next)) {
            if let Some(name) = list_name(rest) {
                *rest = &rest[name.len() + 4..];
                pieces.push(Piece::Choice(self.list(name, depth + 1)?));
            } else if next == '{' {
                pieces.extend(self.braces(rest, depth + 1)?);
            } else {
                let is_escape = next == '\\' && rest[1..].starts_with(['{', '|', '}', '_']);
                let (start, length) = if is_escape { (1, 1) } else { (0, next.len_utf8()) };
                let own = &rest[start..][..length];
                match pieces.last_mut() {
                    Some(Piece::Text(text)) => text.push_str(own),
                    _ => pieces.push(Piece::Text(own.into())),
                }
                *rest = &rest[start + length..];
            }
        }
        Ok(pieces)
    }

    /// Braces with no bar between them are text, as in a prompt that is JSON.
    fn braces(&mut self, rest: &mut &str, depth: usize) -> Result<Template, String> {
        let (whole, mut options) = (*rest, Vec::new());
        while rest.starts_with(['{', '|']) {
            *rest = &rest[1..];
            let after_number =
                rest.trim_start_matches(|c: char| c.is_ascii_digit() || " .-".contains(c));
            if after_number.starts_with("$$") || after_number.starts_with("::") {
                let found = excerpt(whole);
                return Err(format!("counts and weights in a choice are not implemented: {found}"));
            }
            options.push(self.pieces(rest, &['|', '}'], depth)?);
        }
        let unclosed = || format!("{} is not closed; add a }}, or write \\{{", excerpt(whole));
        *rest = rest.strip_prefix('}').ok_or_else(unclosed)?;
        if options.len() == 1 {
            let [open, close] = ["{", "}"].map(|brace| Piece::Text(brace.into()));
            return Ok([open].into_iter().chain(options.remove(0)).chain([close]).collect());
        }
        self.choices.push(options);
        Ok(vec![Piece::Choice(self.choices.len() - 1)])
    }

    fn list(&mut self, name: &str, depth: usize) -> Result<usize, String> {
        if let Some(known) = self.lists.get(name) {
            return known
                .ok_or_else(|| format!("{name}.txt leads back to itself; remove __{name}__"));
        }
        self.lists.insert(name.into(), None);
        let find = |ending| {
            search::matches(&format!("{name}.{ending}"), Sought::Picture, self.folders, &[]).next()
        };
        let path = find("txt").or_else(|| find("TXT")).ok_or_else(|| {
            let name = excerpt(name);
            format!("no model folder has {name}.txt; give its folder to the setting `model-dir`")
        })?;
        let text = text_file::read(&path)
            .map_err(|why| format!("cannot read {}: {why}", path.display()))?;
        if text.len() > LARGEST_LIST {
            return Err(format!("{} is over {} MiB; split it", path.display(), LARGEST_LIST >> 20));
        }
        let mut options = Vec::new();
        for (number, line) in (1..).zip(text.lines()) {
            let line = line.trim();
            if !line.is_empty() && !line.starts_with('#') {
                let placed = |why| format!("{name}.txt, line {number}: {why}");
                options.push(self.template(line, depth).map_err(placed)?);
            }
        }
        if options.is_empty() {
            return Err(format!("{} has no line to choose; add some", path.display()));
        }
        self.choices.push(options);
        self.lists.insert(name.into(), Some(self.choices.len() - 1));
        Ok(self.choices.len() - 1)
    }
}

/// The name of the word list that `text` starts with.
fn list_name(text: &str) -> Option<&str> {
    let text = text.strip_prefix("__").filter(|text| text.starts_with(char::is_alphanumeric))?;
    let name = &text[..text.find("__")?];
    let is_allowed = |c: char| c.is_alphanumeric() || "-_./ ".contains(c);
    (name.chars().all(is_allowed) && !name.ends_with(' ')).then_some(name)
}
