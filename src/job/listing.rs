//! The files that `-input` names, found as Hadoop's FileInputFormat finds them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use walkdir::WalkDir;

use crate::input::is_hidden;

/// Each `{a,b}` doubles the patterns to try.
const MAX_ALTERNATIVES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subfolders {
    Refuse,
    Ignore,
    Read,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputFile {
    /// Absolute.
    pub path: PathBuf,
    pub length: u64,
}

/// The path in a `file:` URI or a plain path; `None` for another file system.
pub fn local_path(uri: &str) -> Option<&str> {
    match uri.split_once(":/") {
        Some(("file", _)) => {
            let path = &uri["file:".len()..];
            Some(path.strip_prefix("//").filter(|path| path.starts_with('/')).unwrap_or(path))
        }
        Some((scheme, _)) if scheme.chars().all(char::is_alphanumeric) => None,
        _ => Some(uri),
    }
}

/// Cuts at the commas outside braces.
pub fn split_list(list: &str) -> Vec<&str> {
    let (mut items, mut start) = (Vec::new(), 0);
    for (at, _, _) in braces(list).filter(|&(_, c, depth)| c == ',' && depth == 0) {
        items.push(&list[start..at]);
        start = at + 1;
    }
    items.push(&list[start..]);
    items
}

/// The files of one path or glob, in name order.
pub fn list(pattern: &str, subfolders: Subfolders) -> Result<Vec<InputFile>> {
    ensure!(!pattern.is_empty(), "an input path is empty");
    let mut matches = BTreeSet::new();
    for alternative in alternatives(pattern)? {
        matches.extend(find(&alternative).with_context(|| format!("cannot list {pattern}"))?);
    }
    ensure!(!matches.is_empty(), "the input {pattern} matches no file");
    matches.retain(|path| !is_hidden(path));
    ensure!(
        !matches.is_empty(),
        "the input {pattern} matches only names that start with _ or ., which Hadoop skips"
    );

    let depth = if subfolders == Subfolders::Read { usize::MAX } else { 1 };
    let mut files = Vec::new();
    for root in matches {
        let walk = WalkDir::new(root).max_depth(depth).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(|e| e.depth() == 0 || !is_hidden(e.path())) {
            let entry = match entry {
                // A dangling link, such as an editor's lock, fails before it is filtered.
                Err(error) if error.path().is_some_and(is_hidden) => {
                    continue;
                }
                entry => entry?,
            };
            let (metadata, name) = (entry.metadata()?, entry.path().display());
            if metadata.is_file() {
                files.push(InputFile { length: metadata.len(), path: entry.into_path() });
            } else if !metadata.is_dir() {
                bail!("the input {name} is not a regular file");
            } else if entry.depth() > 0 && subfolders == Subfolders::Refuse {
                bail!(
                    "the input holds the folder {name}: to read it, add \
                     -D mapreduce.input.fileinputformat.input.dir.recursive=true"
                );
            }
        }
    }
    Ok(files)
}

/// Each character that is not escaped, with its place and the number of braces around it.
fn braces(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let (mut depth, mut escaped) = (0usize, false);
    text.char_indices().filter_map(move |(at, c)| {
        if escaped || c == '\\' {
            escaped = !escaped;
            return None;
        }
        depth = depth.saturating_sub(usize::from(c == '}'));
        let around = depth;
        depth += usize::from(c == '{');
        Some((at, c, around))
    })
}

/// The patterns without braces that a pattern stands for.
fn alternatives(pattern: &str) -> Result<Vec<String>> {
    let (mut pending, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(text) = pending.pop() {
        let Some((open, ..)) = braces(&text).find(|&(_, c, _)| c == '{') else {
            done.push(text);
            continue;
        };
        let (close, ..) = braces(&text)
            .find(|&(at, c, depth)| at > open && c == '}' && depth == 0)
            .with_context(|| format!("a brace is not closed in {pattern}"))?;
        for choice in split_list(&text[open + 1..close]) {
            pending.push(format!("{}{choice}{}", &text[..open], &text[close + 1..]));
        }
        ensure!(
            pending.len() + done.len() <= MAX_ALTERNATIVES,
            "{pattern} has more than {MAX_ALTERNATIVES} alternatives"
        );
    }
    Ok(done)
}

/// What matches a pattern without braces. The glob crate's own walk would skip names that are not
/// UTF-8.
fn find(pattern: &str) -> Result<Vec<PathBuf>> {
    let mut paths = vec![path::absolute(if pattern.starts_with('/') { "/" } else { "." })?];
    for part in pattern.split('/').filter(|part| !["", "."].contains(part)) {
        let wildcard = part.contains(['*', '?', '[', '\\']).then(|| translate(part)).transpose()?;
        let mut children = Vec::new();
        for folder in paths.iter().filter(|path| path.is_dir()) {
            let Some(wildcard) = &wildcard else {
                let child = folder.join(part);
                children.extend(child.try_exists()?.then_some(child));
                continue;
            };
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                if wildcard.matches(&entry.file_name().to_string_lossy()) {
                    children.push(entry.path());
                }
            }
        }
        paths = children;
    }
    Ok(paths)
}

/// Hadoop's globs have `\` escapes and `[^…]`, and their `**` is only `*`.
fn translate(part: &str) -> Result<Pattern> {
    let mut glob = String::new();
    let mut chars = part.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => glob += &Pattern::escape(&String::from_iter(chars.next())),
            '[' if chars.next_if_eq(&'^').is_some() => glob += "[!",
            '*' if chars.peek() == Some(&'*') => {}
            _ => glob.push(c),
        }
    }
    Ok(Pattern::new(&glob)?)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// The matches of `pattern` in a small tree, or the error.
    fn names(pattern: &str, subfolders: Subfolders) -> String {
        let root = tempfile::tempdir().unwrap();
        for name in ["a/1", "a/2", "a/_x", "a/.y/z", "b/1", "b/sub/3", "b/sub/_t/4", "c*", "cd"] {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        std::os::unix::fs::symlink("nowhere", root.path().join("a/.#lock")).unwrap();
        match list(&format!("{}/{pattern}", root.path().display()), subfolders) {
            Ok(files) => {
                files.iter().map(|f| f.path.strip_prefix(&root).unwrap().display()).join(" ")
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn globs() {
        for (pattern, expected) in [
            ("a", "a/1 a/2"),
            ("./a/", "a/1 a/2"),
            ("a/*", "a/1 a/2"),
            ("**/1", "a/1 b/1"),
            ("?/[^1]", "a/2"),
            ("a/[!2-9]", "a/1"),
            ("{a/{1,*},b/sub,none}", "a/1 a/2 b/sub/3"),
            ("c\\*", "c*"),
        ] {
            assert_eq!(names(pattern, Subfolders::Refuse), expected, "{pattern}");
        }
    }

    #[test]
    fn subfolders() {
        assert_eq!(names("b", Subfolders::Read), "b/1 b/sub/3");
        assert_eq!(names("b", Subfolders::Ignore), "b/1");
        assert!(names("b", Subfolders::Refuse).ends_with("recursive=true"));
    }

    #[test]
    fn errors_name_the_cause() {
        for (pattern, cause) in [
            ("absent", "matches no file"),
            ("cd/x*", "matches no file"),
            ("a/_x", "start with _"),
            ("{a,b", "not closed"),
            (&"{a,b}".repeat(30), "alternatives"),
        ] {
            assert!(names(pattern, Subfolders::Refuse).contains(cause), "{pattern}");
        }
        assert!(list("/dev/null", Subfolders::Refuse).is_err());
    }

    #[test]
    fn lists_keep_braces_whole() {
        assert_eq!(split_list("a,{b,{c,d}}e,f"), ["a", "{b,{c,d}}e", "f"]);
    }
}
