//! From records to what a command reads, or to the lines of a part file.

use anyhow::Result;

use super::{Batch, typed_bytes};
use crate::job::{Class, Classes, Protocol, Wire};
use crate::record::{Buffer, Span};

/// How a key or a value appears in a line.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Raw,
    Shown(Class),
    /// Along with the separator.
    Omitted,
}

/// Buffers, for one batch after another.
#[derive(Default)]
pub struct Encoder {
    out: Buffer,
    scratch: Vec<u8>,
}

impl Encoder {
    /// `omits_keys` counts for the text protocol only.
    pub fn for_command<'a>(
        &'a mut self,
        batch: Batch<'a>,
        wire: &Wire,
        omits_keys: bool,
    ) -> Result<&'a [u8]> {
        let Classes { key, value } = batch.classes;
        let side = |class: Class| {
            if class.is_bytes() { Side::Raw } else { Side::Shown(class) }
        };
        let sides = match wire.protocol {
            Protocol::Text if omits_keys => [Side::Omitted, side(value)],
            Protocol::Text => [side(key), side(value)],
            Protocol::KeyOnlyText => [side(key), Side::Omitted],
            binary => return Ok(self.binary(batch, binary)),
        };
        self.lines(batch, sides, &wire.separator)
    }

    /// As TextOutputFormat writes them.
    pub fn for_file<'a>(&'a mut self, batch: Batch<'a>, separator: &str) -> Result<&'a [u8]> {
        let sides = [batch.classes.key, batch.classes.value].map(|class| match class {
            Class::TEXT => Side::Raw,
            Class::NULL => Side::Omitted,
            class => Side::Shown(class),
        });
        if sides == [Side::Omitted; 2] {
            return Ok(&[]);
        }
        self.lines(batch, sides, separator)
    }

    fn lines<'a>(
        &'a mut self,
        batch: Batch<'a>,
        sides: [Side; 2],
        separator: &str,
    ) -> Result<&'a [u8]> {
        let separator = if sides.contains(&Side::Omitted) { b"" } else { separator.as_bytes() };
        let is_as_held =
            |side, class| side == Side::Raw || (side, class) == (Side::Omitted, Class::NULL);
        if batch.joined_by == Some(separator)
            && is_as_held(sides[0], batch.classes.key)
            && is_as_held(sides[1], batch.classes.value)
        {
            return Ok(batch.bytes);
        }
        self.out.clear();
        if let ([Side::Raw, Side::Raw], &[separator]) = (sides, separator) {
            for (key, value) in batch.records() {
                self.out.put_then(key, separator);
                self.out.put_then(value, b'\n');
            }
        } else {
            for (key, value) in batch.records() {
                self.put(sides[0], key)?;
                self.out.append(separator);
                self.put(sides[1], value)?;
                self.out.push(b'\n');
            }
        }
        Ok(&self.out)
    }

    #[inline(always)]
    fn put(&mut self, side: Side, datum: Span) -> Result<()> {
        match side {
            Side::Raw => self.out.put(datum),
            Side::Shown(class) => self.out.append(class.show(datum.bytes(), &mut self.scratch)?),
            Side::Omitted => {}
        }
        Ok(())
    }

    fn binary(&mut self, batch: Batch, protocol: Protocol) -> &[u8] {
        self.out.clear();
        for (key, value) in batch.records() {
            for (class, datum) in [(batch.classes.key, key), (batch.classes.value, value)] {
                if protocol == Protocol::TypedBytes {
                    typed_bytes::encode(class, datum.bytes(), &mut self.out);
                    continue;
                }
                self.scratch.clear();
                if class == Class::TEXT {
                    class.writable().push_length(datum.len(), &mut self.scratch);
                }
                self.out.append(&((self.scratch.len() + datum.len()) as u32).to_be_bytes());
                self.out.append(&self.scratch);
                self.out.put(datum);
            }
        }
        &self.out
    }
}
