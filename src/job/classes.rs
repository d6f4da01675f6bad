//! The Java classes that a job names.

use std::fmt;

use anyhow::Result;

use super::Properties;
use super::refusal::refuse;
use crate::format::writable::Writable;

const TYPED_BYTES: &str = "org.apache.hadoop.typedbytes.TypedBytesWritable";

/// The class of keys or of values. It decides their hash, their order and how they are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Writable(Writable),
    TypedBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Classes {
    pub key: Class,
    pub value: Class,
}

impl Class {
    pub const TEXT: Self = Self::Writable(Writable::Text);
    pub const NULL: Self = Self::Writable(Writable::Null);

    pub fn name(self) -> &'static str {
        match self {
            Self::Writable(writable) => writable.class(),
            Self::TypedBytes => TYPED_BYTES,
        }
    }

    pub fn from_name(name: &str) -> Result<Self> {
        match Writable::from_class(name) {
            Some(writable) => Ok(Self::Writable(writable)),
            None if name == TYPED_BYTES => Ok(Self::TypedBytes),
            None => Err(refuse(format!("the class {name}"))),
        }
    }
}

impl Classes {
    pub const TEXT: Self = Self::both(Class::TEXT);
    /// What lines are read as, and what a job declares unless it says otherwise.
    pub const OFFSET_AND_LINE: Self =
        Self { key: Class::Writable(Writable::Long), value: Class::TEXT };

    pub const fn both(class: Class) -> Self {
        Self { key: class, value: class }
    }

    /// These, except where `PREFIX.key.class` or `PREFIX.value.class` is set.
    pub(super) fn unless_declared(self, properties: &Properties, prefix: &str) -> Result<Self> {
        let class = |side, default| {
            let name = properties.word(&format!("{prefix}.{side}.class"))?;
            name.map_or(Ok(default), |name| Class::from_name(&name))
        };
        Ok(Self { key: class("key", self.key)?, value: class("value", self.value)? })
    }
}

impl fmt::Display for Classes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} keys and {} values", self.key.name(), self.value.name())
    }
}

/// A class of the old `mapred` API, which Streaming uses, without its package. Any other name
/// comes back whole.
pub fn short_name(class: &str) -> &str {
    let short = class.strip_prefix("org.apache.hadoop.mapred.");
    short.map_or(class, |name| name.strip_prefix("lib.").unwrap_or(name))
}

/// Undoes [`short_name`], for the classes that a job may name without their package.
pub fn full_name(class: &str) -> String {
    let package = match class {
        "TextInputFormat"
        | "KeyValueTextInputFormat"
        | "SequenceFileInputFormat"
        | "SequenceFileAsTextInputFormat"
        | "TextOutputFormat"
        | "SequenceFileOutputFormat" => "org.apache.hadoop.mapred.",
        "NLineInputFormat"
        | "NullOutputFormat"
        | "IdentityMapper"
        | "IdentityReducer"
        | "FieldSelectionMapReduce"
        | "HashPartitioner"
        | "BinaryPartitioner"
        | "KeyFieldBasedPartitioner"
        | "TotalOrderPartitioner"
        | "KeyFieldBasedComparator" => "org.apache.hadoop.mapred.lib.",
        _ => "",
    };
    format!("{package}{class}")
}

/// Whether this is written as `com.example.Mapper` is, and a program such as `map.v2.R` is not.
pub fn looks_like_class(text: &str) -> bool {
    let parts: Vec<_> = text.split('.').collect();
    let is_identifier = |part: &&str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
    };
    matches!(parts[..], [_, _, .., name] if name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase))
        && parts.iter().all(is_identifier)
}
