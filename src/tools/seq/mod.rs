//! `mr-seq`: small files in one SequenceFile.

mod inspect;
mod listing;
mod pack;
mod unpack;

use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

pub use inspect::{info, list};
pub use pack::Pack;
pub use unpack::unpack;

use crate::format::seq::packed::Member;
use crate::format::text::put_field;
use crate::input;
use crate::record::Buffer;
use crate::runtime::driver;
use crate::runtime::{Resources, counters, progress};

/// About the bytes that make a task, where opening a file counts as `FILE_COST`.
const BATCH: u64 = 1 << 20;
const FILE_COST: u64 = 1 << 10;
const CHUNK: usize = 128 << 10;

fn batches<T>(mut files: &[T], size: impl Fn(&T) -> u64) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut total = 0;
        let fitting = files.iter().take_while_inclusive(|file| {
            total += size(file) + FILE_COST;
            total < BATCH
        });
        files.split_off(..fitting.count().max(1))
    })
}

fn members_of(paths: &[PathBuf], resources: &Resources) -> Result<Vec<Member>> {
    let sources = input::sources(paths)?;
    let members = sources.iter().map(|it| input::members(it, resources));
    members.flatten_ok().collect()
}

/// Runs `work` on every member, on all threads, and `commit` on what it adds to a buffer, in order.
fn each_member(
    members: &[Member],
    resources: &Resources,
    work: impl Fn(&Member, &mut Chunks, &mut Buffer) -> io::Result<()> + Sync,
    mut commit: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    progress::start(members.iter().map(Member::rough_size).sum());
    let work = |chunks: &mut Chunks, batch: &[Member], out: &mut Buffer| {
        out.clear();
        batch.iter().try_for_each(|member| {
            counters::INPUT_FILES.add(1);
            counters::INPUT_BYTES.add(member.rough_size() as usize);
            work(member, chunks, out).with_context(|| member.name())
        })
    };
    let tasks = batches(members, Member::rough_size);
    let limits = resources.streaming();
    driver::each(tasks, limits, Chunks::default, work, |out| commit(out)).map(drop)
}

/// A worker's room for reading.
#[derive(Default)]
struct Chunks(Buffer);

impl Chunks {
    /// Visits all of `source`, and gives its length.
    fn read(
        &mut self,
        mut source: impl Read,
        mut visit: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<u64> {
        let (room, mut length) = (self.0.room(CHUNK), 0);
        while let count @ 1.. = source.read(room)? {
            visit(&room[..count])?;
            length += count as u64;
        }
        Ok(length)
    }
}

fn put_path(path: &Path, ending: u8, out: &mut Buffer) {
    put_field(path.as_os_str().as_bytes(), out);
    out.push(ending);
}
