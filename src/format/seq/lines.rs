//! Records as lines: the key, a TAB and the value, as `hadoop fs -text` prints them.
//!
//! A TAB inside a Text stays a TAB, since that is how jobs store several fields. An LF or CR
//! would break the line, so it is shown as ␊ or ␍, and writing turns those back.

use std::io::{self, Write};

use bstr::ByteSlice;
use memchr::{memchr, memchr_iter, memchr2, memmem};

use super::{Decoder, Header, Piece, Writer};
use crate::format::writable::Writable;

const LF_SYMBOL: &str = "␊";
const CR_SYMBOL: &str = "␍";

/// Holds no state, so any number of threads may share one.
#[derive(Clone, Copy, Debug)]
pub struct LineDecoder {
    decoder: Decoder,
    key: Writable,
    value: Writable,
}

impl LineDecoder {
    /// Fails for an unknown class or codec, and names it.
    pub fn new(header: &Header) -> io::Result<Self> {
        let (key, value) = header.writables()?;
        Ok(Self {
            decoder: Decoder::new(header)?,
            key,
            value,
        })
    }

    /// Appends a line for each record.
    pub fn append_lines(&self, piece: &mut Piece, out: &mut Vec<u8>) -> io::Result<()> {
        self.decoder.for_each(piece, |record| {
            let start = out.len();
            self.key
                .print(record.key, out)
                .map_err(|error| record.locate(error))?;
            out.push(b'\t');
            self.value
                .print(record.value, out)
                .map_err(|error| record.locate(error))?;
            if memchr2(b'\n', b'\r', &out[start..]).is_some() {
                let line = out.split_off(start);
                out.extend(line.replace("\n", LF_SYMBOL).replace("\r", CR_SYMBOL));
            }
            out.push(b'\n');
            Ok(())
        })
    }
}

/// Takes lines, cut anywhere: field 1 is the key, and the rest of the line is the value.
/// The file is complete only after [`Self::finish`].
pub struct LineWriter<W> {
    writer: Writer<W>,
    key: Writable,
    value: Writable,
    /// The start of a line whose end has yet to come.
    partial: Vec<u8>,
    lines: u64,
}

impl<W: Write> LineWriter<W> {
    /// Writes the header.
    pub fn new(sink: W, header: &Header, threads: usize) -> io::Result<Self> {
        let (key, value) = header.writables()?;
        let writer = Writer::new(sink, header, threads)?;
        Ok(Self {
            writer,
            key,
            value,
            partial: Vec::new(),
            lines: 0,
        })
    }

    pub fn finish(mut self) -> io::Result<W> {
        if !self.partial.is_empty() {
            self.write_all(b"\n")?;
        }
        self.writer.finish()
    }

    pub fn get_mut(&mut self) -> &mut W {
        self.writer.get_mut()
    }

    #[inline]
    fn append(&mut self, line: &[u8], may_have_symbols: bool) -> io::Result<()> {
        let restored;
        let line = if may_have_symbols && has_symbols(line) {
            restored = line.replace(LF_SYMBOL, "\n").replace(CR_SYMBOL, "\r");
            &restored
        } else {
            line
        };
        let (key, value) = match memchr(b'\t', line) {
            Some(tab) => (&line[..tab], &line[tab + 1..]),
            None => (line, &[][..]),
        };
        self.lines += 1;
        let explain = |role, error: io::Error| {
            let cure = match self.lines {
                1 => "; if that is a header, add --drop-header",
                _ => "",
            };
            let why = format!("the {role} of output record {}: {error}{cure}", self.lines);
            io::Error::new(error.kind(), why)
        };
        self.writer.append_with(
            |out| {
                self.key
                    .parse(key, out)
                    .map_err(|error| explain("key", error))
            },
            |out| {
                self.value
                    .parse(value, out)
                    .map_err(|error| explain("value", error))
            },
        )
    }
}

/// Looks for the two bytes that both symbols start with.
fn has_symbols(text: &[u8]) -> bool {
    memmem::find(text, &LF_SYMBOL.as_bytes()[..2]).is_some()
}

impl<W: Write> Write for LineWriter<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let may_have_symbols = has_symbols(data);
        let mut start = 0;
        for end in memchr_iter(b'\n', data) {
            if self.partial.is_empty() {
                self.append(&data[start..end], may_have_symbols)?;
            } else {
                let mut line = std::mem::take(&mut self.partial);
                line.extend_from_slice(&data[..end]);
                self.append(&line, true)?;
            }
            start = end + 1;
        }
        self.partial.extend_from_slice(&data[start..]);
        Ok(data.len())
    }

    /// Flushes the sink only: ending a batch early would change the bytes.
    fn flush(&mut self) -> io::Result<()> {
        self.writer.get_mut().flush()
    }
}
