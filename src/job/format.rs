//! How records are read from files, passed to and from commands, and written.

use std::num::{NonZeroU64, NonZeroUsize};

use anyhow::{Result, bail};
use clap::ValueEnum;

use super::classes::short_name;
use super::refusal::{codec, refuse};
use super::{Class, Classes, Properties};
use crate::format::codec::Codec;
use crate::format::seq::Mode;
use crate::format::writable::Writable;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InputFormat {
    /// The key is the line's offset.
    Text,
    /// The key ends at the first separator.
    KeyValue {
        separator: u8,
    },
    /// As `Text`, with this many lines for each map task.
    NLine {
        lines: NonZeroU64,
    },
    Sequence,
    SequenceAsText,
}

impl InputFormat {
    pub(super) fn new(class: Option<&str>, properties: &Properties) -> Result<Self> {
        let class = class.unwrap_or("TextInputFormat");
        Ok(match short_name(class) {
            "TextInputFormat" => Self::Text,
            "KeyValueTextInputFormat" => {
                let name = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";
                // Hadoop takes the low byte of the first character.
                let first = properties.separator(name)?.encode_utf16().next();
                Self::KeyValue { separator: first.map_or(b'\t', |unit| unit as u8) }
            }
            "NLineInputFormat" => {
                let lines = properties.number("mapreduce.input.lineinputformat.linespermap")?;
                Self::NLine { lines: lines.unwrap_or(NonZeroU64::MIN) }
            }
            "SequenceFileInputFormat" => Self::Sequence,
            "SequenceFileAsTextInputFormat" => Self::SequenceAsText,
            _ => return Err(refuse(format!("the input format {class}"))),
        })
    }

    /// `None` where each file says.
    pub fn classes(&self) -> Option<Classes> {
        match self {
            Self::Text | Self::NLine { .. } => Some(Classes::OFFSET_AND_LINE),
            Self::KeyValue { .. } | Self::SequenceAsText => Some(Classes::TEXT),
            Self::Sequence => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// The codec's suffix is added to each file's name.
    Text { separator: String, codec: Option<Codec> },
    /// The codec is absent exactly when the mode is `None`.
    Sequence { mode: Mode, codec: Option<Codec> },
    /// Writes no part files.
    Null,
}

impl OutputFormat {
    pub(super) fn new(class: Option<&str>, properties: &Properties) -> Result<Self> {
        const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress";
        let codec = match properties.word(&format!("{COMPRESS}.codec"))? {
            _ if !properties.flag(COMPRESS, false)? => None,
            Some(class) => Some(codec(&class)?),
            None => Some(Codec::Deflate),
        };
        let class = class.unwrap_or("TextOutputFormat");
        Ok(match short_name(class) {
            "TextOutputFormat" => Self::Text {
                separator: properties.separator("mapreduce.output.textoutputformat.separator")?,
                codec,
            },
            "SequenceFileOutputFormat" => {
                let mode = match properties.word(&format!("{COMPRESS}.type"))? {
                    _ if codec.is_none() => Mode::None,
                    None => Mode::Record,
                    Some(name) => match Mode::from_str(&name, true) {
                        Ok(mode) => mode,
                        Err(_) => bail!("{COMPRESS}.type={name}: not NONE, RECORD or BLOCK"),
                    },
                };
                Self::Sequence { mode, codec: codec.filter(|_| mode != Mode::None) }
            }
            "NullOutputFormat" => Self::Null,
            _ => return Err(refuse(format!("the output format {class}"))),
        })
    }
}

/// The kinds of `-io`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "lower")]
pub enum Protocol {
    Text,
    KeyOnlyText,
    RawBytes,
    TypedBytes,
}

impl Protocol {
    /// What a command's output is read as.
    pub fn classes(self) -> Classes {
        match self {
            Self::Text => Classes::TEXT,
            Self::KeyOnlyText => Classes { key: Class::TEXT, value: Class::NULL },
            Self::RawBytes => Classes::both(Class::Writable(Writable::Bytes)),
            Self::TypedBytes => Classes::both(Class::TypedBytes),
        }
    }
}

/// How records pass through one pipe of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wire {
    pub protocol: Protocol,
    /// Between key and value, in `Protocol::Text`. Never empty.
    pub separator: String,
    /// The key of a line that a command prints ends at this many separators.
    pub key_fields: NonZeroUsize,
}

impl Wire {
    /// `pipe` is `map.input`, `reduce.output` or the like.
    pub(super) fn new(pipe: &str, properties: &Properties) -> Result<Self> {
        let kind = properties.word(&format!("stream.{pipe}"))?;
        let key_fields = properties.number(&format!("stream.num.{pipe}.key.fields"))?;
        Ok(Self {
            // Hadoop takes any other word for text, too.
            protocol: kind
                .and_then(|kind| Protocol::from_str(&kind, true).ok())
                .unwrap_or(Protocol::Text),
            separator: properties.separator(&format!("stream.{pipe}.field.separator"))?,
            key_fields: key_fields.unwrap_or(NonZeroUsize::MIN),
        })
    }
}
