//! A job's properties, kept as Hadoop's Configuration keeps them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use roxmltree::{Document, Node};

use super::renamed::new_name;

/// Hadoop's limit for one value.
const MAX_EXPANSIONS: usize = 20;
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^}$ ]+)\}").expect("a valid pattern"));

/// Old and new names are one property. An empty value is no value, as in Hadoop's tasks.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    /// By new name, not yet expanded.
    values: BTreeMap<String, String>,
    /// Those that a file marked as final, which later files cannot change.
    finals: BTreeSet<String>,
}

impl Properties {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        let (name, value) = (new_name(name.trim()), value.to_string());
        if value.is_empty() {
            self.values.remove(name);
        } else {
            self.values.insert(name.to_owned(), value);
        }
    }

    /// The new names of all that are set.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// The value, expanded and not trimmed.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        let value = self.values.get(new_name(name));
        value.map(|value| self.expand(value)).transpose()
    }

    /// The value without outer blanks: for names of classes and the like.
    pub fn word(&self, name: &str) -> Result<Option<String>> {
        Ok(self.get(name)?.map(|value| value.trim().to_owned()))
    }

    /// A TAB by default.
    pub fn separator(&self, name: &str) -> Result<String> {
        Ok(self.get(name)?.unwrap_or_else(|| "\t".into()))
    }

    /// As in Hadoop, a value other than `true` or `false` leaves the default.
    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let value = self.word(name)?.unwrap_or_default();
        Ok(value.to_lowercase().parse().unwrap_or(default))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |value: String| {
            let number = value.parse().ok();
            number.with_context(|| format!("{name}={value}: not a whole number in range"))
        };
        self.word(name)?.map(parse).transpose()
    }

    /// Replaces each `${name}` and `${env.NAME}`. Like Hadoop, stops at the first without a value.
    pub fn expand(&self, text: &str) -> Result<String> {
        let mut expanded = text.to_owned();
        for _ in 0..MAX_EXPANSIONS {
            // Most jobs never pay for compiling the pattern.
            let found = expanded.contains('$').then(|| VARIABLE.captures(&expanded));
            let Some(variable) = found.flatten() else {
                return Ok(expanded);
            };
            match self.variable(&variable[1]) {
                None => return Ok(expanded),
                Some(value) if value.contains(&variable[0]) => return Ok(text.to_owned()),
                Some(value) => expanded = expanded.replacen(&variable[0], &value, 1),
            }
        }
        bail!("{text} does not end after {MAX_EXPANSIONS} expansions")
    }

    fn variable(&self, name: &str) -> Option<String> {
        match name.strip_prefix("env.") {
            Some(name) => environment_variable(name),
            None => java_property(name).or_else(|| self.values.get(new_name(name)).cloned()),
        }
    }

    /// Reads a `<configuration>` file.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        fs::read_to_string(path)
            .map_err(anyhow::Error::from)
            .and_then(|xml| self.load_xml(&xml))
            .with_context(|| format!("cannot read the properties in {}", path.display()))
    }

    fn load_xml(&mut self, xml: &str) -> Result<()> {
        let document = Document::parse(xml)?;
        ensure!(
            document.root_element().has_tag_name("configuration"),
            "the outer element is not <configuration>"
        );
        for node in document.descendants() {
            match node.tag_name().name() {
                "include" => bail!("XInclude is not supported: give each file its own -conf"),
                "property" => self.load_property(node),
                _ => {}
            }
        }
        Ok(())
    }

    fn load_property(&mut self, property: Node) {
        let part = |name: &str| -> String {
            match property.children().find(|child| child.has_tag_name(name)) {
                Some(element) => {
                    let texts = element.children().filter(Node::is_text);
                    texts.filter_map(|node| node.text()).collect()
                }
                None => property.attribute(name).unwrap_or_default().to_owned(),
            }
        };
        let (name, value) = (part("name"), part("value"));
        let name = new_name(name.trim());
        if !name.is_empty() && !value.is_empty() && !self.finals.contains(name) {
            self.set(name, value);
        }
        if part("final") == "true" {
            self.finals.insert(name.to_owned());
        }
    }
}

/// `NAME`, `NAME-default` or `NAME:-default`, as in the shell.
fn environment_variable(text: &str) -> Option<String> {
    let Some((name, default)) = text.split_once('-') else {
        return env::var(text).ok();
    };
    let value = match name.strip_suffix(':') {
        Some(name) => env::var(name).ok().filter(|value| !value.is_empty()),
        None => env::var(name).ok(),
    };
    value.or_else(|| Some(default.to_owned()))
}

/// The JVM's own properties that jobs use in paths.
fn java_property(name: &str) -> Option<String> {
    match name {
        "user.name" => env::var("USER").ok(),
        "user.home" => env::home_dir()?.to_str().map(String::from),
        "user.dir" => env::current_dir().ok()?.to_str().map(String::from),
        "java.io.tmpdir" => env::temp_dir().to_str().map(String::from),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(pairs: &[(&str, &str)]) -> Properties {
        let mut properties = Properties::default();
        for (name, value) in pairs {
            properties.set(name, value);
        }
        properties
    }

    #[test]
    fn old_and_new_names_are_one() {
        let properties = with(&[("mapreduce.job.reduces", "2"), ("mapred.reduce.tasks", " 3 ")]);
        assert_eq!(properties.number("mapreduce.job.reduces").unwrap(), Some(3));
        assert_eq!(properties.names().count(), 1);
    }

    #[test]
    fn typed_values() {
        let properties = with(&[("yes", " TRUE"), ("odd", "1x"), ("gone", ","), ("gone", "")]);
        assert!(properties.flag("yes", false).unwrap());
        assert!(properties.flag("odd", true).unwrap());
        assert_eq!(properties.separator("gone").unwrap(), "\t");
        let error = properties.number::<u32>("odd").unwrap_err();
        assert!(error.to_string().starts_with("odd=1x"));
    }

    #[test]
    fn expansion() {
        let properties = with(&[("a", "${b}"), ("b", "x"), ("x", "y"), ("me", "+${me}")]);
        for (text, expected) in [
            ("${a}/${b}", "x/x"),
            ("${${b}}", "y"),
            ("${b} ${unknown} ${b}", "x ${unknown} ${b}"),
            ("${b} ${me}", "${b} ${me}"),
            ("$b ${ b}", "$b ${ b}"),
            ("${env.MR_NOT_SET:-d} ${env.MR_NOT_SET-e}", "d e"),
        ] {
            assert_eq!(properties.expand(text).unwrap(), expected);
        }
        assert!(with(&[("a", "${b}"), ("b", "${a}")]).get("a").is_err());
    }

    #[test]
    fn xml() {
        let mut properties = Properties::default();
        let xml = include_str!("../../tests/data/streaming/files/job.xml");
        properties.load_xml(xml).unwrap();
        for (name, expected) in [
            ("mapreduce.job.reduces", "3"),
            ("greeting", " hello & file"),
            ("short.form", "attribute"),
            ("locked", "first"),
        ] {
            assert_eq!(properties.get(name).unwrap().unwrap(), expected);
        }
        assert!(properties.load_xml("<configuration><include/></configuration>").is_err());
        assert!(properties.load_xml("<project/>").is_err());
    }
}
