//! The decoded bytes of one source, and the cutting of them into whole records.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Source;
use crate::format::codec::Codec;
use crate::format::has_extension;
use crate::format::seq::{self, packed};
use crate::format::text::{BYTE_ORDER_MARK, Shape, utf16};
use crate::record::Buffer;
use crate::runtime::{Resources, counters};
use crate::sys::{file::open_at_once, lend, pipe};

/// How long a pipe that has just filled a block is given to fill the next.
const PATIENCE: Duration = Duration::from_millis(10);

/// A file or pipe that fails, rather than ends, where its data is incomplete.
struct Watched {
    file: Arc<File>,
    /// For a regular file, the bytes that it had and that are still to be read.
    expected: Option<u64>,
    is_abandoned: Arc<AtomicBool>,
}

pub fn shrank() -> io::Error {
    io::Error::other("the file shrank while it was read")
}

impl Watched {
    fn open(source: &Source, is_abandoned: Arc<AtomicBool>) -> io::Result<Self> {
        let (file, start) = match &source.file {
            Some(file) => (file.clone(), (&**file).stream_position().unwrap_or(0)),
            // Waiting for a FIFO's writer is left to `read`, which can be stopped.
            None if source.size.is_none() => (Arc::new(open_at_once(&source.path)?), 0),
            None => (Arc::new(File::open(&source.path)?), 0),
        };
        if source.size.is_none() {
            pipe::enlarge(&file, pipe::ROOMY);
            lend::invite_loans(&file);
        }
        Ok(Watched {
            file,
            expected: source.size.map(|size| size.saturating_sub(start)),
            is_abandoned,
        })
    }

    fn wait(&self) -> io::Result<()> {
        while self.expected.is_none() && !pipe::is_readable(&self.file, Duration::from_millis(50)) {
            if self.is_abandoned.load(Ordering::Relaxed) {
                return Err(io::Error::other("reading was stopped"));
            }
        }
        Ok(())
    }
}

impl Read for Watched {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.wait()?;
        let count = (&*self.file).read(out)?;
        counters::INPUT_BYTES.add(count);
        let is_at_end = count == 0 && !out.is_empty();
        match &mut self.expected {
            // Files under /sys claim a size that they never have, so the size must have changed too.
            Some(left @ 1..) if is_at_end => {
                let had = (&*self.file).stream_position()? + *left;
                if self.file.metadata()?.len() != had {
                    return Err(shrank());
                }
            }
            Some(left) => *left = left.saturating_sub(count as u64),
            None if is_at_end && pipe::is_marked(&self.file) => {
                return Err(io::Error::other(
                    "the command before this one failed, so the input is incomplete",
                ));
            }
            None => {}
        }
        Ok(count)
    }
}

struct Counted(packed::Content);

impl Read for Counted {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|&count| counters::INPUT_BYTES.add(count))
    }
}

fn record_lines(
    file: Box<dyn Read + Send>,
    resources: &Resources,
) -> io::Result<Box<dyn Read + Send>> {
    let cutter = seq::Cutter::new(file)?;
    if packed::is_marked(cutter.header()) {
        return Err(io::Error::other("it holds packed files: name it *.seq, or add --from packed"));
    }
    let lines = seq::LineReader::new(cutter, resources.block_size, resources.threads)?;
    Ok(Box::new(lines))
}

/// Decompressed bytes, or the lines of a SequenceFile, with look-ahead.
pub struct Stream {
    source: Box<dyn Read + Send>,
    /// The file, while its bytes pass through unchanged.
    pub(super) plain: Option<Arc<File>>,
    pub(super) is_regular: bool,
    /// The lines are a SequenceFile's, so no byte-order mark stands before them.
    pub(super) has_records: bool,
    /// See [`pipe::note_picking`].
    pub(super) has_picked_fields: bool,
    /// See [`pipe::note_dropped_header`].
    pub is_headless: bool,
    /// Read, and from `taken` on not yet handed out.
    ahead: Vec<u8>,
    taken: usize,
    pub(super) has_ended: bool,
    /// How many decoded bytes were handed out.
    pub(super) offset: u64,
    step: usize,
    /// The last `cut` filled its block from a pipe, so a prompt one will return within `PATIENCE`.
    pub(super) is_flowing: bool,
}

impl Stream {
    pub fn open(
        source: &Source,
        resources: &Resources,
        is_abandoned: Arc<AtomicBool>,
    ) -> Result<Self> {
        counters::INPUT_FILES.add(1);
        let mut stream = Stream::undecoded(source, resources, is_abandoned)?;
        let is_named = has_extension(&source.path, "seq") && stream.is_regular;
        stream.look_while(|head| {
            (head.len() < seq::MAGIC.len() && seq::MAGIC.starts_with(head))
                || (is_named && head.len() < 64)
        })?;
        if seq::is_sequence_file(stream.ahead(), &source.path) {
            stream.decode(|file| record_lines(file, resources))?;
            stream.has_records = true;
        }
        Ok(stream)
    }

    /// Decompresses, but leaves a SequenceFile as it is.
    pub fn undecoded(
        source: &Source,
        resources: &Resources,
        is_abandoned: Arc<AtomicBool>,
    ) -> Result<Self> {
        let mut is_headless = source.is_headless;
        let (bytes, plain): (Box<dyn Read + Send>, _) = match &source.member {
            Some(member) => (Box::new(Counted(member.open(resources.threads)?)), None),
            None => {
                let watched = Watched::open(source, is_abandoned)?;
                let file = watched.file.clone();
                watched.wait()?;
                is_headless |= source.size.is_none() && pipe::has_dropped_header(&file);
                (Box::new(watched), Some(file))
            }
        };
        let mut stream = Stream {
            source: bytes,
            plain,
            is_regular: source.size.is_some(),
            has_records: false,
            has_picked_fields: false,
            is_headless,
            ahead: Vec::new(),
            taken: 0,
            has_ended: false,
            offset: 0,
            step: resources.block_size.min(4096),
            is_flowing: false,
        };
        let is_named_packed = Codec::from_suffix(&source.path).is_some();
        let pipe = stream.plain.clone().filter(|_| !stream.is_regular);
        stream.look_while(|head| Codec::may_begin(head) || (is_named_packed && head.len() < 64))?;
        // A writer says so before its first byte.
        stream.has_picked_fields = pipe.is_some_and(pipe::has_picked_fields);
        if let Some(codec) = Codec::detect(stream.ahead(), &source.path) {
            stream.decode(|packed| codec.decoder(packed, resources.threads))?;
        }
        Ok(stream)
    }

    /// Whether opening the path of its `source` gives the same bytes, to be read at random.
    pub fn is_at_path(&self, source: &Source) -> bool {
        self.plain.is_some() && source.size.is_some() && source.file.is_none()
    }

    /// Drops a byte-order mark, and decodes UTF-16 where the mark says so.
    pub fn decode_text(&mut self) -> io::Result<()> {
        if self.has_records {
            return Ok(());
        }
        let marks = [BYTE_ORDER_MARK, utf16::MARKS[0], utf16::MARKS[1]];
        self.look_while(|head| {
            marks.iter().any(|mark| head.len() < mark.len() && mark.starts_with(head))
        })?;
        if self.ahead().starts_with(BYTE_ORDER_MARK) {
            self.consume(BYTE_ORDER_MARK.len());
        } else if let Some(mark) = utf16::MARKS.iter().find(|it| self.ahead().starts_with(it)) {
            // Offsets count the decoded bytes.
            self.taken += mark.len();
            self.decode(|wide| Ok(Box::new(utf16::Decoder::new(wide, mark))))?;
        }
        Ok(())
    }

    /// From here on, passes the bytes through a decoder.
    fn decode(
        &mut self,
        decoder: impl FnOnce(Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>>,
    ) -> io::Result<()> {
        let head = io::Cursor::new(self.ahead().to_vec());
        self.source = decoder(Box::new(
            head.chain(std::mem::replace(&mut self.source, Box::new(io::empty()))),
        ))?;
        (self.plain, self.has_ended, self.taken) = (None, false, self.ahead.len());
        Ok(())
    }

    pub(super) fn ahead(&self) -> &[u8] {
        &self.ahead[self.taken..]
    }

    pub(super) fn consume(&mut self, count: usize) {
        self.taken += count;
        self.offset += count as u64;
    }

    fn read_source(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let count = self.source.read(out)?;
        if count == 0 {
            // Closes the file: a folder may hold more empty files than can be open at once.
            (self.has_ended, self.source, self.plain) = (true, Box::new(io::empty()), None);
        }
        Ok(count)
    }

    /// Reads ahead until `wants_more` says no, or the data ends.
    pub(super) fn look_while(
        &mut self,
        mut wants_more: impl FnMut(&[u8]) -> bool,
    ) -> io::Result<()> {
        while !self.has_ended && wants_more(self.ahead()) {
            let mut ahead = std::mem::take(&mut self.ahead);
            ahead.drain(..std::mem::take(&mut self.taken));
            let mut len = ahead.len();
            ahead.resize(len + len.min(1 << 20).max(len / 4).max(self.step), 0);
            // Past the first step, fill all the room: looking again after each read would be quadratic.
            loop {
                len += self.read_source(&mut ahead[len..])?;
                if self.has_ended || len == ahead.len() || len < 1 << 20 {
                    break;
                }
            }
            ahead.truncate(len);
            self.ahead = ahead;
        }
        Ok(())
    }

    pub(super) fn is_next_line_over(&mut self, len: usize) -> io::Result<bool> {
        let is_unended = |ahead: &[u8]| memchr::memchr(b'\n', ahead).is_none();
        self.look_while(|ahead| ahead.len() <= len && is_unended(ahead))?;
        Ok(self.ahead().len() > len && is_unended(self.ahead()))
    }

    /// Undoes a `cut` that left nothing ahead.
    pub(super) fn put_back(&mut self, bytes: &[u8]) {
        self.ahead.extend_from_slice(bytes);
        self.offset -= bytes.len() as u64;
    }

    /// Goes on with the `rest` of its plain file, whose earlier part others have read.
    pub(super) fn resume(
        &mut self,
        file: Arc<File>,
        rest: Range<u64>,
        offset: u64,
    ) -> io::Result<()> {
        (&*file).seek(SeekFrom::Start(rest.start))?;
        let expected = Some(rest.end - rest.start);
        self.source = Box::new(Watched { file, expected, is_abandoned: Arc::default() });
        self.offset = offset;
        Ok(())
    }

    /// Also frees what a long line made it take.
    pub(super) fn forget_ahead(&mut self) {
        self.ahead.clear();
        self.ahead.shrink_to(1 << 20);
        self.taken = 0;
    }

    fn pipe(&self) -> Option<&File> {
        self.plain.as_deref().filter(|_| !self.is_regular)
    }

    fn is_stalled(&self, deadline: Option<Instant>) -> bool {
        let left = deadline.map(|end| end.saturating_duration_since(Instant::now()));
        self.pipe().is_some_and(|pipe| !pipe::is_readable(pipe, left.unwrap_or_default()))
    }

    /// Reads ahead in a pipe, up to about `most` bytes and for a moment. True if that was all.
    pub(super) fn ends_soon(&mut self, most: usize) -> io::Result<bool> {
        let deadline = Some(Instant::now() + 2 * PATIENCE);
        while self.ahead().len() <= most && self.pipe().is_some() && !self.is_stalled(deadline) {
            let mut is_first = true;
            self.look_while(|_| std::mem::take(&mut is_first))?;
        }
        Ok(self.has_ended)
    }

    /// Fills `out` with about `size` bytes of whole records; with fewer or none, if `is_prompt` and a
    /// pipe has no more for now. False if nothing follows: the data has ended, or `out` holds the start
    /// of a record that is longer than `longest`.
    pub fn cut(
        &mut self,
        shape: Shape,
        size: usize,
        longest: usize,
        is_prompt: bool,
        out: &mut Buffer,
    ) -> io::Result<bool> {
        out.clear();
        // Much may lie ahead, such as all the empty lines before the first record.
        if let Some(end) = self.ahead().get(..size).and_then(|start| shape.last_record_end(start)) {
            out.append(&self.ahead()[..end]);
            self.consume(end);
            return Ok(true);
        }
        out.append(self.ahead());
        self.forget_ahead();
        let mut wanted = size;
        let was_flowing = std::mem::take(&mut self.is_flowing);
        let deadline = was_flowing.then(|| Instant::now() + PATIENCE);
        while !self.has_ended {
            let is_full = out.len() >= wanted;
            let may_stop = !is_full && is_prompt && (out.len() < size || was_flowing);
            let is_stalled = may_stop && self.is_stalled(deadline);
            if is_full || is_stalled {
                let nothing = (is_stalled && was_flowing).then_some(0);
                if let Some(end) = shape.last_record_end(out).or(nothing) {
                    self.is_flowing = is_full && self.pipe().is_some();
                    self.ahead.extend_from_slice(&out[end..]);
                    out.truncate(end);
                    self.offset += end as u64;
                    return Ok(true);
                } else if out.len() > longest + 1 {
                    break;
                }
                wanted = wanted.max((out.len() + out.len().div_ceil(4)).min(longest + 2));
            }
            let count = self.read_source(out.room_up_to(wanted - out.len()))?;
            out.advance(count);
        }
        self.offset += out.len() as u64;
        Ok(false)
    }
}

impl Read for Stream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = match self.ahead().read(out)? {
            0 if !out.is_empty() => self.read_source(out)?,
            count => {
                self.taken += count;
                count
            }
        };
        self.offset += count as u64;
        Ok(count)
    }
}
