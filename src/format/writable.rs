//! Hadoop's common Writables: their bytes, and the text that `hadoop fs -text` shows for them.

use std::fmt::LowerExp;
use std::io::{self, Read};
use std::str::FromStr;

use bstr::ByteSlice;

use super::read::{corrupt, read_array};

const NULL_TEXT: &[u8] = b"(null)";

/// The names are those of `--seq-types`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Writable {
    Text,
    Bytes,
    Byte,
    Short,
    Int,
    Long,
    VInt,
    VLong,
    Float,
    Double,
    Boolean,
    Null,
}

impl Writable {
    pub fn class(self) -> &'static str {
        match self {
            Self::Text => "org.apache.hadoop.io.Text",
            Self::Bytes => "org.apache.hadoop.io.BytesWritable",
            Self::Byte => "org.apache.hadoop.io.ByteWritable",
            Self::Short => "org.apache.hadoop.io.ShortWritable",
            Self::Int => "org.apache.hadoop.io.IntWritable",
            Self::Long => "org.apache.hadoop.io.LongWritable",
            Self::VInt => "org.apache.hadoop.io.VIntWritable",
            Self::VLong => "org.apache.hadoop.io.VLongWritable",
            Self::Float => "org.apache.hadoop.io.FloatWritable",
            Self::Double => "org.apache.hadoop.io.DoubleWritable",
            Self::Boolean => "org.apache.hadoop.io.BooleanWritable",
            Self::Null => "org.apache.hadoop.io.NullWritable",
        }
    }

    pub fn from_class(class: &str) -> Option<Self> {
        let all = <Self as clap::ValueEnum>::value_variants();
        all.iter().copied().find(|it| it.class() == class)
    }

    /// The bytes behind the length of a Text or BytesWritable; of any other, all of them.
    #[inline]
    pub fn content(self, mut serialized: &[u8]) -> io::Result<&[u8]> {
        let length = match self {
            Self::Text => read_vint(&mut serialized).ok(),
            Self::Bytes => read_array(&mut serialized).map(i32::from_be_bytes).ok().map(i64::from),
            _ => return Ok(serialized),
        };
        if length != Some(serialized.len() as i64) {
            return Err(self.malformed());
        }
        Ok(serialized)
    }

    /// Appends what stands before `length` bytes of [`Self::content`].
    #[inline]
    pub fn push_length(self, length: usize, out: &mut Vec<u8>) {
        match self {
            Self::Text => push_vint(length as i64, out),
            Self::Bytes => out.extend((length as u32).to_be_bytes()),
            _ => {}
        }
    }

    /// Appends Java's `toString`, except that invalid UTF-8 in a Text is kept, not replaced.
    #[inline(always)]
    pub fn print(self, serialized: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match (self, serialized) {
            // The commonest case is kept small enough to inline.
            (Self::Text, [length @ ..128, text @ ..]) if usize::from(*length) == text.len() => {
                out.extend_from_slice(text);
                Ok(())
            }
            _ => self.print_any(serialized, out),
        }
    }

    fn print_any(self, serialized: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        self.print_content(self.content(serialized)?, out)
    }

    /// Like [`Self::print`], given the [`Self::content`].
    #[inline]
    pub fn print_content(self, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Text => out.extend_from_slice(bytes),
            Self::Bytes => print_hex(bytes, out),
            Self::Byte => print_integer(i8::from_be_bytes(self.exactly(bytes)?), out),
            Self::Short => print_integer(i16::from_be_bytes(self.exactly(bytes)?), out),
            Self::Int => print_integer(i32::from_be_bytes(self.exactly(bytes)?), out),
            Self::Long => print_integer(i64::from_be_bytes(self.exactly(bytes)?), out),
            Self::VInt | Self::VLong => {
                let mut rest = bytes;
                let number = read_vint(&mut rest).map_err(|_| self.malformed())?;
                self.exactly::<0>(rest)?;
                print_integer(number, out);
            }
            Self::Float => print_java_float(f32::from_be_bytes(self.exactly(bytes)?), out),
            Self::Double => print_java_float(f64::from_be_bytes(self.exactly(bytes)?), out),
            Self::Boolean => {
                let [byte] = self.exactly(bytes)?;
                out.extend_from_slice(if byte == 0 { b"false" } else { b"true" });
            }
            Self::Null => self.exactly::<0>(bytes).map(|_| out.extend(NULL_TEXT))?,
        }
        Ok(())
    }

    /// Appends the bytes of the value that [`Self::print`] would show as `text`.
    #[inline]
    pub fn parse(self, text: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        self.try_parse(text, out).ok_or_else(|| self.unfit(text))
    }

    #[inline]
    fn try_parse(self, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Text => {
                self.push_length(text.len(), out);
                out.extend_from_slice(text);
            }
            Self::Bytes => {
                let digits = || text.iter().filter(|&&byte| byte != b' ');
                let length = digits().count();
                length.is_multiple_of(2).then(|| self.push_length(length / 2, out))?;
                let mut digits = digits().map(|&digit| char::from(digit).to_digit(16));
                while let (Some(high), Some(low)) = (digits.next(), digits.next()) {
                    out.push((high? << 4 | low?) as u8);
                }
            }
            Self::Byte => out.extend(number::<i8>(text)?.to_be_bytes()),
            Self::Short => out.extend(number::<i16>(text)?.to_be_bytes()),
            Self::Int => out.extend(number::<i32>(text)?.to_be_bytes()),
            Self::Long => out.extend(number::<i64>(text)?.to_be_bytes()),
            Self::VInt => push_vint(number::<i32>(text)?.into(), out),
            Self::VLong => push_vint(number(text)?, out),
            Self::Float => out.extend(float::<f32>(text)?.to_be_bytes()),
            Self::Double => out.extend(float::<f64>(text)?.to_be_bytes()),
            Self::Boolean => {
                let is = |word: &&str| text.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
                out.push(["false", "true"].iter().position(is)? as u8);
            }
            Self::Null => return (text.is_empty() || text == NULL_TEXT).then_some(()),
        }
        Some(())
    }

    #[inline]
    fn exactly<const N: usize>(self, bytes: &[u8]) -> io::Result<[u8; N]> {
        bytes.try_into().map_err(|_| self.malformed())
    }

    #[cold]
    fn malformed(self) -> io::Error {
        corrupt(format!("a value has the wrong length for {}", self.class()))
    }

    #[cold]
    fn unfit(self, text: &[u8]) -> io::Error {
        let wanted = match self {
            Self::Text => "text",
            Self::Bytes => "pairs of hex digits, such as 0a ff",
            Self::Byte => "a whole number of 8 bits",
            Self::Short => "a whole number of 16 bits",
            Self::Int | Self::VInt => "a whole number of 32 bits",
            Self::Long | Self::VLong => "a whole number of 64 bits",
            Self::Float | Self::Double => "a number within its range",
            Self::Boolean => "true or false",
            Self::Null => "nothing",
        };
        let shown = text[..text.len().min(60)].as_bstr();
        corrupt(format!("{shown:?} does not fit {}, which holds {wanted}", self.class()))
    }
}

fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

/// `Infinity` is taken as written, but no number overflows into it.
fn float<T: FromStr + Into<f64> + Copy>(text: &[u8]) -> Option<T> {
    number(text).filter(|&it: &T| it.into().is_finite() || !text.iter().any(u8::is_ascii_digit))
}

fn print_integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn print_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    out.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15), b' ']));
    out.truncate(out.len() - usize::from(!bytes.is_empty()));
}

/// Appends Java's text for a float or a double, as its documentation defines it. (Before
/// version 19, Java shows a needless digit for a few values.)
pub fn print_java_float<T: zmij::Float + LowerExp + Into<f64> + Copy>(
    number: T,
    out: &mut Vec<u8>,
) {
    let wide: f64 = number.into();
    if wide.is_nan() {
        out.extend(b"NaN");
    } else if wide.is_infinite() {
        out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes());
    } else {
        let mut text = format!("{number:e}");
        if !text.contains('.') {
            // Java shows two digits at least, and the closest: 4.9E-324, not 5.0E-324.
            text = format!("{number:.1e}");
        }
        out.extend(text.bytes().map(|byte| byte.to_ascii_uppercase()));
    }
}

/// Appends a number in the variable-length form of Hadoop's WritableUtils.
#[inline]
pub fn push_vint(number: i64, out: &mut Vec<u8>) {
    if (-112..=127).contains(&number) {
        return out.push(number as u8);
    }
    let (base, magnitude) = if number < 0 { (-120, !number) } else { (-112, number) };
    let skipped = magnitude.leading_zeros() as usize / 8;
    out.push((base - (8 - skipped as i8)) as u8);
    out.extend_from_slice(&magnitude.to_be_bytes()[skipped..]);
}

#[inline]
pub fn read_vint(source: &mut impl Read) -> io::Result<i64> {
    let first = i8::from_be_bytes(read_array(source)?);
    if first >= -112 {
        return Ok(first.into());
    }
    let is_negative = first < -120;
    let length = if is_negative { -120 - first } else { -112 - first };
    let mut magnitude = 0;
    for _ in 0..length {
        let [byte] = read_array(source)?;
        magnitude = magnitude << 8 | i64::from(byte);
    }
    Ok(if is_negative { !magnitude } else { magnitude })
}
