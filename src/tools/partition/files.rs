//! Writes the records to part files.
//!
//! The commit, which is serial, only fills a chunk for each part. Any worker then writes the full
//! ones, so that different files are written, and compressed, at the same time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, unbounded};

use super::deal::{Dealer, pour};
use super::folder::{Folder, PartFile, Tally, finish_each};
use crate::output::To;
use crate::runtime::Resources;
use crate::runtime::buckets::Bucket;
use crate::runtime::driver::POISON;
use crate::sys::file::spare_descriptors;

const LARGEST_CHUNK: usize = 256 << 10;
const MOST_WAITING: usize = 48;
const PAGE: usize = 4 << 10;
/// For all the chunks, whatever the limit: with less, each line would be a write.
const LEAST_MEMORY: usize = 8 << 20;
/// Chunks shrink to each size in turn, as far as it takes for all of them to fit in the memory
/// beside it. Smaller writes cost more, so each step is allowed more.
const STEPS: [(usize, usize); 2] = [(16 << 10, 4 << 20), (PAGE, 16 << 20)];

/// Writes every part, each starting with `header`.
pub fn write(dealer: &Dealer, folder: &Folder, header: &[u8]) -> Result<Vec<Tally>> {
    let (resources, format) = (dealer.resources, folder.format);
    let descriptors = spare_descriptors(2 * resources.threads);
    // An encoder must stay open to the end.
    let most_encoders = descriptors.min(resources.memory / 2 / folder.memory_per_file());
    let is_plain = format.to == To::Tsv && format.codec.is_none();
    if is_plain || folder.layout.count().is_some_and(|count| count <= most_encoders) {
        return stream(dealer, folder, header, descriptors);
    }

    let mut collected = dealer.collect()?;
    let parts = folder.layout.in_order();
    let threads = resources.share(parts.len()).threads;
    let buckets = parts.into_iter().map(|part| (part, collected.take(part)));
    finish_each(buckets, resources, |(part, bucket): (u32, Bucket)| {
        let (mut file, records) = (PartFile::new(folder, part, threads), bucket.records);
        file.write(header)?;
        pour(bucket, resources, |lines| file.write(lines))?;
        let bytes = file.finish()?;
        Ok(Tally { records, bytes })
    })
}

fn stream(
    dealer: &Dealer,
    folder: &Folder,
    header: &[u8],
    descriptors: usize,
) -> Result<Vec<Tally>> {
    let (due, waiting) = unbounded();
    let (emptied, spare) = unbounded();
    let mut filler = Filler {
        folder,
        header,
        resources: dealer.resources,
        descriptors,
        parts: Vec::new(),
        chunk_size: LARGEST_CHUNK,
        due,
        spare,
    };
    filler.provide(folder.layout.count().unwrap_or(0));
    let write_due = || {
        waiting.try_iter().try_for_each(|outlet: Arc<Outlet>| {
            let mut chunk = outlet.write_oldest()?;
            chunk.clear();
            Ok(emptied.send(chunk)?)
        })
    };
    dealer.stream(write_due, |hand| {
        for (part, records, lines) in hand.shares() {
            filler.take(part, records, lines);
            // Even parts fill their chunks all at once, which could double the memory.
            if waiting.len() > MOST_WAITING {
                write_due()?;
            }
        }
        Ok(())
    })?;

    let parts = folder.layout.in_order().into_iter();
    let parts = parts.map(|part| &filler.parts[part as usize]);
    finish_each(parts, dealer.resources, |part: &Part| {
        let mut file = part.outlet.file.lock().expect(POISON);
        let full = std::mem::take(&mut *part.outlet.full.lock().expect(POISON));
        for chunk in full.iter().chain([&part.chunk]) {
            file.write(chunk)?;
        }
        Ok(Tally { records: part.records, bytes: file.finish()? })
    })
}

struct Outlet<'a> {
    full: Mutex<VecDeque<Vec<u8>>>,
    file: Mutex<PartFile<'a>>,
    stays_open: bool,
}

impl Outlet<'_> {
    fn write_oldest(&self) -> Result<Vec<u8>> {
        // Taking the file first keeps the chunks in order.
        let mut file = self.file.lock().expect(POISON);
        let chunk = self.full.lock().expect(POISON).pop_front();
        let chunk = chunk.expect("an outlet is due once for each chunk");
        file.write(&chunk)?;
        if !self.stays_open {
            file.close()?;
        }
        Ok(chunk)
    }
}

struct Part<'a> {
    chunk: Vec<u8>,
    records: u64,
    outlet: Arc<Outlet<'a>>,
}

struct Filler<'a> {
    folder: &'a Folder<'a>,
    header: &'a [u8],
    resources: &'a Resources,
    descriptors: usize,
    parts: Vec<Part<'a>>,
    /// A power of two: the page cache takes whole, aligned runs of pages much faster.
    chunk_size: usize,
    due: Sender<Arc<Outlet<'a>>>,
    spare: Receiver<Vec<u8>>,
}

impl Filler<'_> {
    fn take(&mut self, part: usize, records: u32, lines: &[u8]) {
        if part >= self.parts.len() {
            self.provide(part + 1);
        }
        self.parts[part].records += u64::from(records);
        self.append(part, lines);
    }

    /// Makes it `count` parts, with chunks that are small enough for so many.
    fn provide(&mut self, count: usize) {
        let count_or_one = count.max(1);
        let size = STEPS.iter().fold(LARGEST_CHUNK, |size, &(least, memory)| {
            size.min(least.max(memory / count_or_one))
        });
        let fitting = (self.resources.memory / 2).max(LEAST_MEMORY) / count_or_one;
        let size = 1 << size.min(fitting).max(1).ilog2();
        if size < self.chunk_size {
            self.chunk_size = size;
            for part in 0..self.parts.len() {
                if self.parts[part].chunk.len() >= size {
                    self.pass_on(part);
                }
                self.parts[part].chunk.shrink_to(size);
            }
        }
        let threads = self.resources.share(count).threads;
        for part in self.parts.len()..count {
            let outlet = Outlet {
                full: Mutex::default(),
                file: Mutex::new(PartFile::new(self.folder, part as u32, threads).chunked()),
                stays_open: part < self.descriptors,
            };
            self.parts.push(Part { chunk: Vec::new(), records: 0, outlet: Arc::new(outlet) });
            self.append(part, self.header);
        }
    }

    fn append(&mut self, part: usize, mut lines: &[u8]) {
        while !lines.is_empty() {
            let chunk = &mut self.parts[part].chunk;
            // Where memory is so short that chunks are tiny, lines at least go in one piece.
            let room = self.chunk_size.max(PAGE) - chunk.len();
            let (now, later) = lines.split_at(lines.len().min(room));
            // Growing by steps leaves holes in the heap, but suits very many parts with few lines.
            let needed = (chunk.len() + now.len()).next_power_of_two();
            let capacity = if self.chunk_size > PAGE { self.chunk_size } else { needed };
            chunk.reserve_exact(capacity - chunk.len());
            chunk.extend_from_slice(now);
            if chunk.len() >= self.chunk_size {
                self.pass_on(part);
            }
            lines = later;
        }
    }

    fn pass_on(&mut self, part: usize) {
        let Part { chunk, outlet, .. } = &mut self.parts[part];
        let mut spare = self.spare.try_iter();
        let fresh = spare.find(|spare| spare.capacity() == self.chunk_size);
        let full = std::mem::replace(chunk, fresh.unwrap_or_default());
        outlet.full.lock().expect(POISON).push_back(full);
        self.due.send(outlet.clone()).expect("the workers outlast the commit");
    }
}
