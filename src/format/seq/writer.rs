//! Writing a SequenceFile: records are gathered in batches, which any thread packs.

use std::io::{self, ErrorKind, Read, Write};
use std::mem;

use super::block::Block;
use super::{Header, MAX_RECORD, Mode};
use crate::format::codec::Codec;
use crate::format::read::append_exact;
use crate::format::writable::push_vint;
use crate::runtime::Resources;
use crate::runtime::pool::OrderedPool;
use crate::runtime::spool::{Spool, Spooling};

/// The raw bytes of a block: half of Hadoop's default, as every thread holds a few.
const BLOCK_SIZE: usize = 500_000;
/// About the raw bytes between the sync marks of a file without blocks.
const SYNC_INTERVAL: usize = 256 << 10;
/// A larger value is streamed, not gathered.
const MAX_GATHERED: usize = 4 << 20;

/// How records become bytes.
#[derive(Clone, Copy)]
struct Layout {
    codec: Option<Codec>,
    has_blocks: bool,
    sync_mark: [u8; 20],
}

impl Layout {
    fn pack(&self, batch: &mut Block, out: &mut Vec<u8>) -> io::Result<()> {
        out.clear();
        out.extend(self.sync_mark);
        if let (Some(codec), true) = (self.codec, self.has_blocks) {
            record_head(batch.keys.bytes.len(), batch.values.bytes.len())?;
            push_vint(batch.records as i64, out);
            return batch.columns().iter().try_for_each(|it| push_column(codec, it, out));
        }
        let push_record = |key: &[u8], value: &[u8]| {
            let start = out.len();
            out.extend([0; 8]);
            out.extend_from_slice(key);
            let value_start = out.len();
            match self.codec {
                Some(codec) => codec.compress(value, out)?,
                None => out.extend_from_slice(value),
            }
            let head = record_head(key.len(), out.len() - value_start)?;
            out[start..start + 8].copy_from_slice(&head);
            Ok(())
        };
        batch.for_each(push_record, |error| error)
    }

    /// All that stands before a lone value of `length` bytes, `stored` once packed.
    fn before_value(&self, key: &[u8], length: usize, stored: usize) -> io::Result<Vec<u8>> {
        let mut out = self.sync_mark.to_vec();
        let head = record_head(key.len(), stored)?;
        if let (Some(codec), true) = (self.codec, self.has_blocks) {
            let [key_length, value_length] = [key.len(), length].map(|length| {
                let mut vint = Vec::new();
                push_vint(length as i64, &mut vint);
                vint
            });
            push_vint(1, &mut out);
            for column in [&key_length, key, &value_length] {
                push_column(codec, column, &mut out)?;
            }
            push_vint(stored as i64, &mut out);
        } else {
            out.extend(head);
            out.extend(key);
        }
        Ok(out)
    }
}

fn push_column(codec: Codec, column: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let start = out.len();
    codec.compress(column, out)?;
    let end = out.len();
    push_vint((end - start) as i64, out);
    let vint_length = out.len() - end;
    out[start..].rotate_right(vint_length);
    Ok(())
}

#[inline]
fn record_head(key_length: usize, value_length: usize) -> io::Result<[u8; 8]> {
    let length = key_length.saturating_add(value_length);
    if length > MAX_RECORD {
        let why = format!("a record of {length} bytes is over a SequenceFile's limit of 2 GiB");
        return Err(io::Error::new(ErrorKind::InvalidInput, why));
    }
    Ok(((length as u64) << 32 | key_length as u64).to_be_bytes())
}

/// The bytes depend on the header and the records alone. The file is complete only after
/// [`Self::finish`], and is of no use after an error.
pub struct Writer<W> {
    sink: W,
    layout: Layout,
    threads: usize,
    batch: Block,
    /// The buffers of the last finished job, for the next.
    spare: (Block, Vec<u8>),
    pool: OrderedPool<io::Result<(Block, Vec<u8>)>>,
    /// For a large value while it is compressed, since its length must be written first.
    pub spooling: Resources,
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn new(mut sink: W, header: &Header, threads: usize) -> io::Result<Self> {
        let layout = Layout {
            codec: header.codec()?,
            has_blocks: header.mode == Mode::Block,
            sync_mark: header.sync_mark(),
        };
        sink.write_all(&header.to_bytes())?;
        Ok(Self {
            sink,
            layout,
            threads,
            batch: Block::default(),
            spare: Default::default(),
            pool: OrderedPool::new(threads),
            spooling: Resources::new(threads, usize::MAX, None),
        })
    }

    /// Adds a serialized key and value.
    pub fn append(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.append_from(key, value.len(), value)
    }

    /// Adds a record whose serialized value is the next `length` bytes of `value`. Of a large
    /// value, only the compressed form is ever held.
    pub fn append_from(
        &mut self,
        key: &[u8],
        length: usize,
        mut value: impl Read,
    ) -> io::Result<()> {
        record_head(key.len(), length)?;
        if length > MAX_GATHERED {
            return self.stream_record(key, length, value);
        }
        self.append_with(
            |out| out.write_all(key),
            |out| append_exact(&mut value, length, out).map_err(explain_shortfall),
        )
    }

    /// Adds a record whose serialized key and value the two functions append.
    #[inline]
    pub fn append_with(
        &mut self,
        key: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
        value: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.batch.keys.push(key)?;
        self.batch.values.push(value)?;
        self.batch.records += 1;
        // The lengths count too, so that empty records fill a batch.
        let size: usize = self.batch.columns().iter().map(|it| it.len()).sum();
        if size >= self.batch_size() {
            self.submit(|_| Ok(()))?;
        }
        Ok(())
    }

    pub(super) fn batch_size(&self) -> usize {
        if self.layout.has_blocks { BLOCK_SIZE } else { SYNC_INTERVAL }
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.write_all_batches()?;
        Ok(self.sink)
    }

    pub fn get_mut(&mut self) -> &mut W {
        &mut self.sink
    }

    /// Ends the batch. The thread that packs it first lets `fill` add to it.
    pub(super) fn submit(
        &mut self,
        fill: impl FnOnce(&mut Block) -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let layout = self.layout;
        let mut batch = mem::take(&mut self.batch);
        let mut packed = mem::take(&mut self.spare.1);
        self.pool.push(move || {
            fill(&mut batch)?;
            layout.pack(&mut batch, &mut packed)?;
            batch.clear();
            Ok((batch, packed))
        });
        if self.pool.is_full() {
            self.write_oldest()?;
        }
        self.batch = mem::take(&mut self.spare.0);
        Ok(())
    }

    fn write_oldest(&mut self) -> io::Result<bool> {
        let Some(done) = self.pool.pop() else {
            return Ok(false);
        };
        self.spare = done?;
        self.sink.write_all(&self.spare.1)?;
        Ok(true)
    }

    fn write_all_batches(&mut self) -> io::Result<()> {
        if self.batch.records > 0 {
            self.submit(|_| Ok(()))?;
        }
        while self.write_oldest()? {}
        Ok(())
    }

    fn stream_record(&mut self, key: &[u8], length: usize, value: impl Read) -> io::Result<()> {
        self.write_all_batches()?;
        let Some(codec) = self.layout.codec else {
            self.sink.write_all(&self.layout.before_value(key, length, length)?)?;
            return copy_exact(value, length, &mut self.sink);
        };
        let mut packed = Spool::default();
        let mut encoder = codec.encoder(Spooling(&mut packed, &self.spooling), self.threads);
        copy_exact(value, length, &mut encoder)?;
        encoder.finish()?;
        self.sink.write_all(&self.layout.before_value(key, length, packed.size() as usize)?)?;
        packed.pour(|bytes| Ok(self.sink.write_all(bytes)?)).map_err(io::Error::other)
    }
}

fn copy_exact(mut source: impl Read, mut length: usize, sink: &mut impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 256 << 10];
    while length > 0 {
        buffer.truncate(length);
        source.read_exact(&mut buffer).map_err(explain_shortfall)?;
        sink.write_all(&buffer)?;
        length -= buffer.len();
    }
    Ok(())
}

fn explain_shortfall(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::UnexpectedEof => io::Error::new(error.kind(), "it shrank while it was read"),
        _ => error,
    }
}
