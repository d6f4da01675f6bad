//! The words of `-mapper`, `-reducer` and the like.

use std::fmt;

use anyhow::{Result, ensure};
use itertools::Itertools;

/// Commands that each read what the one before prints. No shell is involved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    /// Each program and its arguments. Neither level is empty.
    pub commands: Vec<Vec<String>>,
}

impl Chain {
    /// Splits as Hadoop does: at spaces, and at each quote that opens or closes, with no escapes
    /// and no empty words. A `|` between spaces, outside quotes, starts the next command.
    pub fn parse(text: &str) -> Result<Self> {
        let mut commands = Vec::new();
        let mut words = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (word, after) = if let Some(quoted) = rest.strip_prefix(['\'', '"']) {
                quoted.split_once(&rest[..1]).unwrap_or((quoted, ""))
            } else if let Some(after) = rest.strip_prefix(' ') {
                if after == "|" || after.starts_with("| ") {
                    commands.push(std::mem::take(&mut words));
                    ("", &after[1..])
                } else {
                    ("", after)
                }
            } else {
                rest.split_at(rest.find([' ', '\'', '"']).unwrap_or(rest.len()))
            };
            if !word.is_empty() {
                words.push(word.to_owned());
            }
            rest = after;
        }
        commands.push(words);
        ensure!(
            commands.iter().all(|words| words.first().is_some_and(|program| program != "|")),
            "a command is missing in {text:?}"
        );
        Ok(Self { commands })
    }
}

/// Text that parses to the same words. No word holds both kinds of quote.
impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quote = |word: &String| match word {
            _ if word.contains('\'') => format!("\"{word}\""),
            _ if word.contains([' ', '"']) || word == "|" => format!("'{word}'"),
            _ => word.clone(),
        };
        let commands = self.commands.iter().map(|words| words.iter().map(quote).join(" "));
        write!(f, "{}", commands.format(" | "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(text: &str) -> Vec<Vec<String>> {
        let chain = Chain::parse(text).unwrap();
        assert_eq!(Chain::parse(&chain.to_string()).unwrap(), chain);
        chain.commands
    }

    #[test]
    fn words_are_hadoops() {
        assert_eq!(commands("  awk  -F','  '{ \"a\" }'"), [["awk", "-F", ",", "{ \"a\" }"]]);
        assert_eq!(commands(r#"a\ b '' x'y z'w "it's""#), [["a\\", "b", "x", "y z", "w", "it's"]]);
        assert_eq!(commands("a\tb 'é open"), [["a\tb", "é open"]]);
    }

    #[test]
    fn only_a_bare_bar_chains() {
        assert_eq!(commands("a 1 | b 2 | c 3"), [["a", "1"], ["b", "2"], ["c", "3"]]);
        assert_eq!(
            commands("a '|' b|c || -d| 'x'|'y' ' | '"),
            [["a", "|", "b|c", "||", "-d|", "x", "|", "y", " | "]]
        );
    }

    #[test]
    fn empty_commands_are_refused() {
        for text in ["", " ", "''", "a |", "| a", "a | | b"] {
            assert!(Chain::parse(text).is_err(), "{text}");
        }
    }
}
