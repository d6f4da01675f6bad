//! Streaming's typed bytes: a type code, then the value.

use anyhow::{Context, Result, bail, ensure};

use crate::format::writable::Writable;
use crate::job::Class;
use crate::job::refusal::refuse;
use crate::record::Buffer;

const BYTES: u8 = 0;
const STRING: u8 = 7;
const VECTOR: u8 = 8;
const LIST: u8 = 9;
const MAP: u8 = 10;
/// Holds a class name and a serialized Writable.
const WRITABLE: u8 = 50;
const END_OF_LIST: u8 = 255;
/// The types of fixed size, from code 1 on.
const SCALARS: [(Writable, usize); 6] = [
    (Writable::Byte, 1),
    (Writable::Boolean, 1),
    (Writable::Int, 4),
    (Writable::Long, 8),
    (Writable::Float, 4),
    (Writable::Double, 8),
];
const DEEPEST: usize = 100;

pub fn encode(class: Class, datum: &[u8], out: &mut Buffer) {
    let mut sized = |code, parts: &[&[u8]]| {
        out.push(code);
        out.append(&(parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_be_bytes());
        parts.iter().for_each(|part| out.append(part));
    };
    let writable = match class {
        Class::TypedBytes => return out.append(datum),
        Class::Writable(Writable::Text) => return sized(STRING, &[datum]),
        Class::Writable(Writable::Bytes) => return sized(BYTES, &[datum]),
        Class::Writable(Writable::VInt) => Writable::Int,
        Class::Writable(Writable::VLong) => Writable::Long,
        Class::Writable(writable) => writable,
    };
    match SCALARS.iter().position(|scalar| scalar.0 == writable) {
        Some(index) => {
            out.push(index as u8 + 1);
            out.append(&class.integer(datum).to_be_bytes()[8 - SCALARS[index].1..]);
        }
        None => {
            let name = class.name().as_bytes();
            sized(WRITABLE, &[&(name.len() as u32).to_be_bytes(), name, datum]);
        }
    }
}

/// The length of the value that `bytes` start with; `None` if they end within it.
pub fn measure(bytes: &[u8]) -> Result<Option<usize>> {
    let mut rest = bytes;
    match walk(&mut rest, 0, &mut None) {
        Err(error) if error.is::<CutShort>() => Ok(None),
        walked => walked.map(|()| Some(bytes.len() - rest.len())),
    }
}

/// Adds the value as Java prints it.
pub fn show(mut datum: &[u8], out: &mut Vec<u8>) -> Result<()> {
    walk(&mut datum, 0, &mut Some(out))
}

#[derive(Debug, thiserror::Error)]
#[error("a typed bytes value is cut short")]
struct CutShort;

fn take<'a>(rest: &mut &'a [u8], count: usize) -> Result<&'a [u8]> {
    rest.split_off(..count).context(CutShort)
}

fn take_count(rest: &mut &[u8]) -> Result<usize> {
    let count = i32::from_be_bytes(take(rest, 4)?.try_into()?);
    count.try_into().context("a typed bytes value has a negative length")
}

fn print(out: &mut Option<&mut Vec<u8>>, text: &[u8]) {
    if let Some(out) = out {
        out.extend_from_slice(text);
    }
}

fn walk(rest: &mut &[u8], depth: usize, out: &mut Option<&mut Vec<u8>>) -> Result<()> {
    ensure!(depth <= DEEPEST, "typed bytes are nested over {DEEPEST} deep");
    match take(rest, 1)?[0] {
        code @ 1..=6 => {
            let (writable, size) = SCALARS[usize::from(code) - 1];
            let datum = take(rest, size)?;
            out.iter_mut().try_for_each(|out| writable.print(datum, out))?;
        }
        code @ (BYTES | STRING | WRITABLE..=200) => {
            let datum = take_count(rest).and_then(|count| take(rest, count))?;
            match out {
                Some(out) if code != STRING => {
                    let mut spaced = Vec::new();
                    Writable::Bytes.print_content(datum, &mut spaced)?;
                    out.extend(spaced.iter().filter(|&&digit| digit != b' '));
                }
                _ => print(out, datum),
            }
        }
        code @ (VECTOR | LIST) => {
            let count = if code == LIST { usize::MAX } else { take_count(rest)? };
            print(out, b"[");
            for index in 0..count {
                if code == LIST && rest.first() == Some(&END_OF_LIST) {
                    take(rest, 1)?;
                    break;
                }
                print(out, if index > 0 { b", " } else { b"" });
                walk(rest, depth + 1, out)?;
            }
            print(out, b"]");
        }
        // Java prints a map in the order of its hash table.
        MAP if out.is_some() => return Err(refuse("printing a typed bytes map as text")),
        MAP => (0..2 * take_count(rest)?).try_for_each(|_| walk(rest, depth + 1, out))?,
        code => bail!("{code} is not a type code of typed bytes"),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn containers() {
        let value = b"\x09\x03\xff\xff\xff\xfe\x08\0\0\0\x02\x02\x01\x07\0\0\0\x01a\0\0\0\0\x02\x0a\xff\xff";
        let mut text = Vec::new();
        show(value, &mut text).unwrap();
        assert_eq!(text, b"[-2, [true, a], 0aff]");
        assert_eq!(measure(value).unwrap(), Some(value.len()));
        for end in 0..value.len() {
            assert_eq!(measure(&value[..end]).unwrap(), None);
        }
        assert!(measure(&[LIST; 200]).is_err() && measure(&[11]).is_err());
    }
}
