//! Records as lines: the key, a TAB and the value, as `hadoop fs -text` prints them.
//!
//! A TAB inside a Text stays a TAB, since that is how jobs store several fields. An LF or CR
//! would break the line, so it is shown as ␊ or ␍, and writing turns those back.

use std::io::{self, Write};
use std::mem;

use bstr::ByteSlice;
use memchr::{memchr, memchr_iter, memchr2, memmem};

use super::block::Block;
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
        Ok(Self { decoder: Decoder::new(header)?, key, value })
    }

    /// Appends a line for each record.
    pub fn append_lines(&self, piece: &mut Piece, out: &mut Vec<u8>) -> io::Result<()> {
        let start = out.len();
        self.print(piece, out, |_, _| ())?;
        let lines = &out[start..];
        if memchr_iter(b'\n', lines).count() == piece.records() && memchr(b'\r', lines).is_none() {
            return Ok(());
        }
        out.truncate(start);
        self.print(piece, out, |out, start| {
            if memchr2(b'\n', b'\r', &out[start..]).is_some() {
                let line = out.split_off(start);
                out.extend(line.replace("\n", LF_SYMBOL).replace("\r", CR_SYMBOL));
            }
        })
    }

    /// `mend` gets each line, by where it starts, before its ending is added.
    fn print(
        &self,
        piece: &mut Piece,
        out: &mut Vec<u8>,
        mend: impl Fn(&mut Vec<u8>, usize),
    ) -> io::Result<()> {
        self.decoder.for_each(piece, |record| {
            let (start, locate) = (out.len(), |error| record.locate(error));
            self.key.print(record.key, out).map_err(locate)?;
            out.push(b'\t');
            self.value.print(record.value, out).map_err(locate)?;
            mend(out, start);
            out.push(b'\n');
            Ok(())
        })
    }
}

/// Takes lines, cut anywhere: field 1 is the key, and the rest of the line is the value.
/// The file is complete only after [`Self::finish`].
pub struct LineWriter<W> {
    writer: Writer<W>,
    types: [Writable; 2],
    /// The next batch, which the thread that packs it also parses.
    text: Vec<u8>,
    lines_before: usize,
}

impl<W: Write> LineWriter<W> {
    /// Writes the header.
    pub fn new(sink: W, header: &Header, threads: usize) -> io::Result<Self> {
        Ok(Self {
            types: header.writables()?.into(),
            writer: Writer::new(sink, header, threads)?,
            text: Vec::new(),
            lines_before: 0,
        })
    }

    pub fn finish(mut self) -> io::Result<W> {
        if let Some(&last) = self.text.last() {
            self.text.extend((last != b'\n').then_some(b'\n'));
            self.submit()?;
        }
        self.writer.finish()
    }

    fn submit(&mut self) -> io::Result<()> {
        let (text, types, lines_before) =
            (mem::take(&mut self.text), self.types, self.lines_before);
        self.lines_before += memchr_iter(b'\n', &text).count();
        self.text.reserve(self.writer.batch_size() + 1024);
        self.writer.submit(move |batch| parse_lines(&text, types, lines_before, batch))
    }
}

fn parse_lines(
    text: &[u8],
    [key_type, value_type]: [Writable; 2],
    lines_before: usize,
    batch: &mut Block,
) -> io::Result<()> {
    // Both symbols start with the same two bytes.
    let has_symbols = memmem::find(text, &LF_SYMBOL.as_bytes()[..2]).is_some();
    let mut start = 0;
    for end in memchr_iter(b'\n', text) {
        let (mut line, restored);
        line = &text[mem::replace(&mut start, end + 1)..end];
        if has_symbols && line.contains(&LF_SYMBOL.as_bytes()[0]) {
            restored = line.replace(LF_SYMBOL, "\n").replace(CR_SYMBOL, "\r");
            line = &restored;
        }
        // Keys are mostly too short to repay a call to memchr.
        let (key, value) = match line.iter().position(|&byte| byte == b'\t') {
            Some(tab) => (&line[..tab], &line[tab + 1..]),
            None => (line, &[][..]),
        };
        batch.records += 1;
        let number = lines_before + batch.records;
        (batch.keys.push(|out| key_type.parse(key, out)))
            .map_err(|error| explain(error, "key", number))?;
        (batch.values.push(|out| value_type.parse(value, out)))
            .map_err(|error| explain(error, "value", number))?;
    }
    Ok(())
}

#[cold]
fn explain(error: io::Error, role: &str, number: usize) -> io::Error {
    let cure = match number {
        1 => "; if that is a header, add --drop-header",
        _ => "",
    };
    let why = format!("the {role} of output record {number}: {error}{cure}");
    io::Error::new(error.kind(), why)
}

impl<W: Write> Write for LineWriter<W> {
    /// A batch ends with the line that fills it.
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let room = self.writer.batch_size().saturating_sub(self.text.len());
        let ending = data.get(room..).and_then(|rest| memchr(b'\n', rest));
        let taken = ending.map_or(data.len(), |ending| room + ending + 1);
        self.text.extend_from_slice(&data[..taken]);
        if ending.is_some() {
            self.submit()?;
        }
        Ok(taken)
    }

    /// Flushes the sink only: ending a batch early would change the bytes.
    fn flush(&mut self) -> io::Result<()> {
        self.writer.get_mut().flush()
    }
}
