//! Writes the records to part files.
//!
//! The commit, which is serial, only fills a chunk for each part. Any worker then writes the full
//! ones, so that different files are written, and compressed, at the same time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, unbounded};

use super::deal::{Dealer, Hand, pour};
use super::folder::{Folder, PartFile, Tally, finish_each};
use crate::output::To;
use crate::runtime::Resources;
use crate::runtime::buckets::Bucket;
use crate::runtime::driver::POISON;
use crate::sys::file::spare_descriptors;

/// For the chunks of all parts, until each is down to a page.
const CHUNK_MEMORY: usize = 16 << 20;
const LARGEST_CHUNK: usize = 256 << 10;
const PAGE: usize = 4 << 10;

/// Writes every part, each starting with `header`.
pub fn write(dealer: &Dealer, folder: &Folder, header: &[u8]) -> Result<Vec<Tally>> {
    let (resources, format) = (dealer.resources, folder.format);
    let descriptors = spare_descriptors(2 * resources.threads);
    // An encoder must stay open to the end, and holds a few chunks of its own.
    let encoder_size = format
        .codec
        .map_or(LARGEST_CHUNK, |codec| codec.chunk_size());
    let most_encoders = descriptors.min(resources.memory / 8 / encoder_size);
    let is_plain = format.to == To::Tsv && format.codec.is_none();
    if is_plain
        || folder
            .layout
            .count()
            .is_some_and(|count| count <= most_encoders)
    {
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
        filler.take(hand);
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
        Ok(Tally {
            records: part.records,
            bytes: file.finish()?,
        })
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
    fn take(&mut self, hand: &Hand) {
        for (part, records, lines) in hand.shares() {
            if part >= self.parts.len() {
                self.provide(part + 1);
            }
            self.parts[part].records += u64::from(records);
            self.append(part, lines);
        }
    }

    /// Makes it `count` parts, with chunks that are small enough for so many.
    fn provide(&mut self, count: usize) {
        let memory = CHUNK_MEMORY
            .max(count * PAGE)
            .min(self.resources.memory / 2);
        let size = 1 << (memory / count.max(1)).clamp(1, LARGEST_CHUNK).ilog2();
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
                file: Mutex::new(PartFile::new(self.folder, part as u32, threads)),
                stays_open: part < self.descriptors,
            };
            self.parts.push(Part {
                chunk: Vec::new(),
                records: 0,
                outlet: Arc::new(outlet),
            });
            self.append(part, self.header);
        }
    }

    fn append(&mut self, part: usize, mut lines: &[u8]) {
        while !lines.is_empty() {
            let chunk = &mut self.parts[part].chunk;
            // Where memory is so short that chunks are tiny, lines at least go in one piece.
            let room = self.chunk_size.max(PAGE) - chunk.len();
            let (now, later) = lines.split_at(lines.len().min(room));
            chunk.reserve_exact((chunk.len() + now.len()).next_power_of_two() - chunk.len());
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
        self.due
            .send(outlet.clone())
            .expect("the workers outlast the commit");
    }
}
