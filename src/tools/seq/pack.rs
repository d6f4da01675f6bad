//! `pack`: workers read and hash the files, and the results are written in order.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;

use super::listing::{self, Entry, is_same_file};
use super::{BATCH, Chunks, batches, each_member, members_of, put_path};
use crate::format::codec::Codec;
use crate::format::has_extension;
use crate::format::seq::packed::{self, Member};
use crate::format::seq::{Header, Mode, Writer, is_sequence_file};
use crate::format::writable::Writable;
use crate::input::{self, is_left_out};
use crate::output::{Format, Output, OutputOptions, SeqLayout};
use crate::record::Buffer;
use crate::runtime::driver::{self, Parcel};
use crate::runtime::{Resources, counters, progress};
use crate::sys::file::duplicate;
use crate::usage;

/// BLAKE3's. Files with the same MD5 and different contents are in circulation.
type Digest = [u8; 32];

/// The path that has each content.
type Holders<'a> = HashMap<Digest, &'a Path>;

pub struct Pack {
    pub paths: Vec<PathBuf>,
    pub output: PathBuf,
    pub dedupes: bool,
    /// Packed files whose contents are left out too.
    pub earlier: Vec<PathBuf>,
    pub codec: Option<Codec>,
    pub mode: Option<Mode>,
}

/// A batch of files. Of the large ones, only the digests are held.
#[derive(Default)]
struct Loaded<'a> {
    entries: &'a [Entry],
    contents: Buffer,
    digests: Vec<Digest>,
}

impl Parcel for Loaded<'_> {
    fn weight(&self) -> usize {
        self.contents.weight()
    }
}

impl Pack {
    pub fn run(self, resources: &Resources) -> Result<()> {
        let entries = self.entries()?;
        self.refuse_forgotten_name()?;
        let options = OutputOptions { path: Some(self.output.clone()), format: Format::default() };
        let sink = Verbatim(Output::create(&options, resources)?);
        let mut writer = Writer::new(sink, &self.header(&entries), resources.threads)?;
        writer.spooling = resources.clone();
        progress::start(entries.iter().map(|entry| entry.size).sum());
        let earlier = match self.earlier.is_empty() {
            true => Vec::new(),
            false => members_of(&self.earlier, resources)?,
        };
        let (mut holders, mut repeats) = (holders(&earlier, resources)?, Buffer::default());

        driver::each(
            batches(&entries, |entry| entry.size),
            resources.streaming(),
            Chunks::default,
            |chunks, batch, loaded: &mut Loaded| loaded.load(batch, self.dedupes, chunks),
            |loaded| loaded.store(&mut writer, &mut holders, &mut repeats),
        )?;

        // The report comes first: without it, nothing tells what the file leaves out.
        let Verbatim(output) = writer.finish()?;
        let mut report = Output::create(&OutputOptions::default(), resources)?;
        report.write_uncounted(&repeats)?;
        report.finish()?;
        output.finish()
    }

    /// In `pack -o *.txt`, the shell makes the first of the files the output.
    fn refuse_forgotten_name(&self) -> Result<()> {
        let path = &self.output;
        let packs_one_folder = matches!(&self.paths[..], [only] if only.is_dir());
        let is_named = path == Path::new("-") || has_extension(path, "seq");
        if !is_named && path.is_file() && !packs_one_folder {
            let mut head = Vec::new();
            File::open(path)
                .and_then(|file| file.take(4).read_to_end(&mut head))
                .with_context(|| path.display().to_string())?;
            ensure!(
                head.is_empty() || is_sequence_file(&head, path),
                "{} is not a SequenceFile, and would be lost: give -o a name such as all.seq",
                path.display()
            );
        }
        Ok(())
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        let replaced = if self.output != Path::new("-") {
            self.output.metadata().ok()
        } else if self.dedupes {
            usage!("--dedupe reports on standard output, so -o must name a file");
        } else {
            duplicate(io::stdout())?.metadata().ok()
        };
        if let Some(replaced) = &replaced
            && !self.earlier.is_empty()
        {
            for old in input::sources(&self.earlier)? {
                ensure!(
                    !(old.path.metadata()).is_ok_and(|old| is_same_file(&old, replaced)),
                    "{}: replacing it would lose the contents that are left out; give -o a new name",
                    old.name()
                );
            }
        }
        listing::entries(&self.paths, replaced.as_ref())
    }

    fn header(&self, entries: &[Entry]) -> Header {
        let layout = SeqLayout { key: Writable::Text, value: Writable::Bytes, mode: self.mode };
        let mut header = layout.header(self.codec);
        let named = self.paths.iter().map(|path| listing::stored_name(path));
        let hidden: Vec<_> = named.filter(|it| is_left_out(it, |_| false)).collect();
        packed::mark(&mut header, hidden.iter().map(PathBuf::as_path));
        let mut seed = blake3::Hasher::new();
        for entry in entries {
            seed.update(entry.name.as_os_str().as_bytes());
            seed.update(&entry.size.to_be_bytes());
        }
        header.vary_sync(seed.finalize().as_bytes());
        header
    }
}

fn holders<'a>(members: &'a [Member], resources: &Resources) -> Result<Holders<'a>> {
    let (mut holders, mut paths) = (Holders::default(), members.iter().map(|it| &it.path));
    let hash = |member: &Member, chunks: &mut Chunks, out: &mut Buffer| {
        let mut hasher = blake3::Hasher::new();
        chunks.read(member.open(1)?, |chunk| hasher.write_all(chunk))?;
        out.write_all(hasher.finalize().as_bytes())
    };
    each_member(members, resources, hash, |digests| {
        for (digest, path) in digests.as_chunks().0.iter().zip(&mut paths) {
            holders.entry(*digest).or_insert(path.as_path());
        }
        Ok(())
    })?;
    Ok(holders)
}

fn is_held(entry: &Entry) -> bool {
    entry.size <= BATCH
}

fn changed() -> io::Error {
    io::Error::other("the file changed while it was packed")
}

impl<'a> Loaded<'a> {
    fn load(&mut self, entries: &'a [Entry], hashes: bool, chunks: &mut Chunks) -> Result<()> {
        self.entries = entries;
        self.contents.clear();
        self.digests.clear();
        for entry in entries.iter().filter(|it| hashes || is_held(it)) {
            self.add(entry, hashes, chunks).with_context(|| entry.path.display().to_string())?;
        }
        Ok(())
    }

    fn add(&mut self, entry: &Entry, hashes: bool, chunks: &mut Chunks) -> io::Result<()> {
        let mut hasher = hashes.then(blake3::Hasher::new);
        let size = chunks.read(File::open(&entry.path)?.take(entry.size + 1), |chunk| {
            if is_held(entry) {
                self.contents.append(chunk);
            }
            hasher.as_mut().map_or(Ok(()), |it| it.write_all(chunk))
        })?;
        self.digests.extend(hasher.map(|it| Digest::from(it.finalize())));
        (size == entry.size).then_some(()).ok_or_else(changed)
    }

    fn store(
        &self,
        writer: &mut Writer<Verbatim>,
        holders: &mut Holders<'a>,
        repeats: &mut Buffer,
    ) -> Result<()> {
        let mut contents = &self.contents[..];
        for (index, entry) in self.entries.iter().enumerate() {
            counters::INPUT_FILES.add(1);
            counters::INPUT_BYTES.add(entry.size as usize);
            let held = is_held(entry).then(|| contents.split_off(..entry.size as usize));
            if let Some(&digest) = self.digests.get(index)
                && let holder = *holders.entry(digest).or_insert(&entry.name)
                && !std::ptr::eq(holder, &*entry.name)
            {
                put_path(&entry.name, b'\t', repeats);
                put_path(holder, b'\n', repeats);
                continue;
            }
            counters::OUTPUT_RECORDS.add(1);
            match held.flatten() {
                Some(content) => append(writer, entry, content)?,
                None => {
                    append_large(writer, entry).with_context(|| entry.path.display().to_string())?
                }
            }
        }
        Ok(())
    }
}

fn append(writer: &mut Writer<Verbatim>, entry: &Entry, content: impl Read) -> io::Result<()> {
    let length = (entry.size as u32).to_be_bytes();
    writer.append_from(
        &packed::key(&entry.name, entry.modified),
        length.len() + entry.size as usize,
        length.chain(content),
    )
}

fn append_large(writer: &mut Writer<Verbatim>, entry: &Entry) -> io::Result<()> {
    let file = File::open(&entry.path)?;
    append(writer, entry, &file)?;
    let now = file.metadata()?;
    let is_same = (now.len(), now.mtime()) == (entry.size, entry.modified);
    is_same.then_some(()).ok_or_else(changed)
}

/// An output that takes any bytes.
struct Verbatim(Output);

impl Write for Verbatim {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        counters::OUTPUT_BYTES.add(bytes.len());
        self.0.write_uncounted(bytes).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
