//! Files packed in a SequenceFile. A key is a path, a TAB and the modification time in seconds
//! since 1970; its value is the content.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;
use bytes::{Buf, Bytes};

use super::decoder::unpack;
use super::places::Place;
use super::{Cutter, Header, MAX_RECORD, locate, read_count};
use crate::format::codec::Codec;
use crate::format::read::{append_exact, corrupt, cut_short, read_be32};
use crate::format::writable::Writable;
use crate::runtime::driver::POISON;

/// The metadata entry that marks what `mr-seq` packed. Its value is the layout's version.
const MARK: &str = "mr-tools.packed";
const VERSION: &str = "1";
/// Hidden paths that were packed by name, and so are data. A NUL ends each.
const NAMED: &str = "mr-tools.packed.named";
/// Members are read in order, or nearly, so a few unpacked blocks are enough to keep.
const KEPT_BLOCKS: usize = 4;
/// A small member takes one read, however it is looked into.
const FIRST_READ: u64 = 32 << 10;

/// The largest content, leaving room in its record for any path.
pub const MAX_MEMBER: u64 = MAX_RECORD as u64 - (64 << 10);

/// Marks a header as that of packed files.
pub fn mark<'a>(header: &mut Header, named: impl Iterator<Item = &'a Path>) {
    header.metadata.push((MARK.into(), VERSION.into()));
    let named = bstr::concat(named.flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]));
    if !named.is_empty() {
        header.metadata.push((NAMED.into(), named.into()));
    }
}

pub fn is_marked(header: &Header) -> bool {
    entry(header, MARK).is_some()
}

fn entry<'a>(header: &'a Header, name: &str) -> Option<&'a [u8]> {
    let (_, value) = header.metadata.iter().find(|(found, _)| found == name)?;
    Some(value)
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A member's serialized key.
pub fn key(path: &Path, modified: i64) -> Vec<u8> {
    let text = [path.as_os_str().as_bytes(), modified.to_string().as_bytes()].join(&b'\t');
    let mut key = Vec::new();
    Writable::Text.push_length(text.len(), &mut key);
    key.extend(text);
    key
}

/// Other programs' keys may be bare paths.
fn split_key(text: &[u8]) -> (&Path, Option<i64>) {
    text.rsplit_once_str("\t")
        .and_then(|(path, time)| Some((as_path(path), Some(time.to_str().ok()?.parse().ok()?))))
        .unwrap_or((as_path(text), None))
}

/// Where a SequenceFile's bytes are.
pub enum Storage {
    /// Opened to be read, as a job may have more inputs than can be open at once.
    Path(PathBuf),
    /// The SequenceFile starts at the file's first byte.
    File(Arc<File>),
}

impl Storage {
    fn open(&self) -> io::Result<Arc<File>> {
        match self {
            Self::Path(path) => File::open(path).map(Arc::new),
            Self::File(file) => Ok(file.clone()),
        }
    }
}

/// A range of a file that other threads read too.
struct Section(Arc<File>, Range<u64>);

impl Read for Section {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Self(file, range) = self;
        let wanted = out.len().min((range.end - range.start) as usize);
        if wanted == 0 {
            return Ok(0);
        }
        let count = file.read_at(&mut out[..wanted], range.start)?;
        range.start += count as u64;
        Ok(count)
    }
}

/// The values of a block. The first thread to want them unpacks them, and the others wait.
type SharedBlock = Arc<Mutex<Option<Bytes>>>;

/// The latest blocks, with their offsets. One list serves all archives, as a job may have thousands.
static BLOCKS: Mutex<VecDeque<(Arc<Archive>, u64, SharedBlock)>> = Mutex::new(VecDeque::new());

/// Kept open, as the next member is likely to be in it too.
static LATEST_FILE: Mutex<Option<(Arc<Archive>, Arc<File>)>> = Mutex::new(None);

pub struct Archive {
    name: String,
    header: Header,
    storage: Storage,
    codec: Option<Codec>,
    value: Writable,
}

#[derive(Clone)]
pub struct Member {
    /// As it is stored: it may be absolute, or lead upwards.
    pub path: PathBuf,
    pub modified: Option<i64>,
    pub archive: Arc<Archive>,
    place: Place,
}

/// Lists a file's members, reading only their keys.
pub fn members(name: String, storage: Storage) -> io::Result<Vec<Member>> {
    let unsupported = |why: String| Err(io::Error::new(ErrorKind::Unsupported, why));
    let file = storage.open()?;
    let size = (&*file).seek(SeekFrom::End(0))?;
    (&*file).rewind()?;
    let cutter = Cutter::new(&*file)?;
    let header = cutter.header().clone();
    if let Some(version) = entry(&header, MARK).filter(|&found| found != VERSION.as_bytes()) {
        let version = version.as_bstr();
        return unsupported(format!(
            "it is packed in layout {version:?}, which needs a later mr-tools"
        ));
    }
    let (key @ (Writable::Text | Writable::Bytes), value @ (Writable::Text | Writable::Bytes)) =
        header.writables()?
    else {
        return unsupported(format!(
            "it holds records of {} and {}, not packed files",
            header.key_class, header.value_class
        ));
    };
    let archive = Arc::new(Archive { name, storage, codec: header.codec()?, header, value });
    let mut members = Vec::new();
    cutter.for_each_place(size, |serialized, place| {
        let (path, modified) = split_key(key.content(serialized)?);
        members.push(Member { path: path.into(), modified, archive: archive.clone(), place });
        Ok(())
    })?;
    Ok(members)
}

impl Archive {
    /// The hidden paths that were packed by name.
    pub fn named(&self) -> impl Iterator<Item = &Path> {
        let named = entry(&self.header, NAMED).unwrap_or_default();
        let named = named.split_str("\0").filter(|path| !path.is_empty());
        named.map(as_path)
    }

    fn section(self: &Arc<Self>, stored: &Range<u64>) -> io::Result<Section> {
        let latest = LATEST_FILE.lock().expect(POISON).clone();
        let file = match latest {
            Some((archive, file)) if Arc::ptr_eq(&archive, self) => file,
            _ => {
                let file = self.storage.open()?;
                *LATEST_FILE.lock().expect(POISON) = Some((self.clone(), file.clone()));
                file
            }
        };
        Ok(Section(file, stored.clone()))
    }

    fn block(self: &Arc<Self>, codec: Codec, stored: &Range<u64>) -> io::Result<Bytes> {
        let mut blocks = BLOCKS.lock().expect(POISON);
        let kept = blocks
            .iter()
            .find(|(archive, start, _)| Arc::ptr_eq(archive, self) && *start == stored.start);
        let shared = kept.map(|(.., block)| block.clone()).unwrap_or_else(|| {
            let block = SharedBlock::default();
            blocks.truncate(KEPT_BLOCKS - 1);
            blocks.push_front((self.clone(), stored.start, block.clone()));
            block
        });
        drop(blocks);
        let mut values = shared.lock().expect(POISON);
        if let Some(values) = &*values {
            return Ok(values.clone());
        }
        let (mut packed, mut unpacked) = (Vec::new(), Vec::new());
        let length = (stored.end - stored.start) as usize;
        append_exact(&mut self.section(stored)?, length, &mut packed)?;
        unpack(codec, &packed, &mut unpacked, MAX_RECORD)?;
        Ok(values.insert(unpacked.into()).clone())
    }
}

impl Member {
    /// For messages.
    pub fn name(&self) -> String {
        format!("{}: {}", self.archive.name, self.path.display())
    }

    /// About the size of the content; for a value that is compressed alone, its packed size.
    pub fn rough_size(&self) -> u64 {
        let Place { stored, within } = &self.place;
        within.as_ref().map_or(stored.end - stored.start, |it| it.len() as u64)
    }

    /// A large member is never held whole.
    pub fn open(&self, threads: usize) -> io::Result<Content> {
        let offset = self.place.stored.start;
        let open = || {
            let mut value = self.serialized(threads)?;
            let left = match self.archive.value {
                Writable::Text => read_count(&mut value)?,
                _ => read_be32(&mut value)? as usize,
            };
            Ok(Content { value, left, offset })
        };
        open().map_err(|error| locate(error, "value", offset))
    }

    fn serialized(&self, threads: usize) -> io::Result<Box<dyn Read + Send>> {
        let (archive, Place { stored, within }) = (&self.archive, &self.place);
        match (archive.codec, within) {
            (None, _) => {
                let size = (stored.end - stored.start).min(FIRST_READ) as usize;
                Ok(Box::new(BufReader::with_capacity(size, archive.section(stored)?)))
            }
            (Some(codec), None) => codec.decoder(Box::new(archive.section(stored)?), threads),
            (Some(codec), Some(within)) => {
                let values = archive.block(codec, stored)?;
                values.get(within.clone()).ok_or_else(cut_short)?;
                Ok(Box::new(values.slice(within.clone()).reader()))
            }
        }
    }
}

/// The bytes of a member, checked against the length that it declares.
pub struct Content {
    value: Box<dyn Read + Send>,
    left: usize,
    offset: u64,
}

impl Read for Content {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.value.read(out) {
            Ok(0) if self.left > 0 && !out.is_empty() => Err(cut_short()),
            Ok(count) if count > self.left => Err(corrupt("it is longer than it claims")),
            read => read.inspect(|count| self.left -= count),
        }
        .map_err(|error| locate(error, "value", self.offset))
    }
}
