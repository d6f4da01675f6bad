//! Puts the members of packed SequenceFiles in their place in the list of sources, so that every
//! tool treats them as it would the files that were packed.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{InputOptions, Source, Stream, list};
use crate::format::has_extension;
use crate::format::seq::Cutter;
use crate::format::seq::packed::{self, Member, Storage};
use crate::runtime::{Resources, spill};
use crate::sys::pipe;

/// To look into each of very many small files would double the cost of reading them. Past this
/// many, a packed file needs its suffix or the option, and reading it says so.
const LOOKED_INTO: usize = 256;
const MAX_NESTING: usize = 8;
/// Enough for the header that `mr-seq` writes.
const HEAD: usize = 4096;

pub fn expand_packed(
    sources: Vec<Source>,
    options: &InputOptions,
    resources: &Resources,
) -> Result<Vec<Source>> {
    let mut expanded = Vec::with_capacity(sources.len());
    for (index, mut source) in sources.into_iter().enumerate() {
        // A later pipe may get no data until the first has been read.
        let is_looked_into = match source.size {
            Some(_) => index < LOOKED_INTO || has_extension(&source.path, "seq"),
            None => index == 0,
        };
        if source.member.is_none()
            && (options.is_packed || (is_looked_into && is_marked(&mut source).unwrap_or(false)))
        {
            add_members(&source, 0, resources, &mut expanded)?;
        } else {
            expanded.push(source);
        }
    }
    Ok(expanded)
}

/// Takes nothing from a pipe. Errors are left for the reading proper to report.
fn is_marked(source: &mut Source) -> io::Result<bool> {
    let mut head = vec![0; HEAD];
    let length = match (&source.member, &source.file, source.size) {
        (Some(member), ..) => member.open(1)?.read(&mut head)?,
        (_, Some(file), Some(_)) => file.read_at(&mut head, (&**file).stream_position()?)?,
        (_, None, Some(_)) => File::open(&source.path)?.read(&mut head)?,
        (_, Some(file), None) => pipe::peek(file, &mut head)?,
        (_, None, None) if source.path.metadata()?.file_type().is_fifo() => {
            // It stays open, or its writer would find it closed.
            let file = source.file.insert(Arc::new(File::open(&source.path)?));
            pipe::peek(file, &mut head)?
        }
        _ => 0,
    };
    Ok(packed::is_marked(Cutter::new(&head[..length])?.header()))
}

fn add_members(
    archive: &Source,
    depth: usize,
    resources: &Resources,
    sources: &mut Vec<Source>,
) -> Result<()> {
    ensure!(
        depth < MAX_NESTING,
        "{}: packed files are nested more than {MAX_NESTING} deep",
        archive.name()
    );
    let members = members(archive, resources)?;
    let Some(archive) = members.first().map(|first| first.archive.clone()) else {
        return Ok(());
    };
    let named: HashSet<&Path> = archive.named().collect();
    for member in members {
        if list::is_left_out(&member.path, |path| named.contains(path)) {
            continue;
        }
        let mut source = Source {
            is_headless: false,
            path: member.path.clone(),
            size: Some(member.rough_size()),
            file: None,
            member: Some(Arc::new(member)),
        };
        source.require_readable()?;
        if has_extension(&source.path, "seq") && is_marked(&mut source).unwrap_or(false) {
            add_members(&source, depth + 1, resources, sources)?;
        } else {
            sources.push(source);
        }
    }
    Ok(())
}

/// Every member of a packed file. One that cannot be read at random is first copied to a spill.
pub fn members(source: &Source, resources: &Resources) -> Result<Vec<Member>> {
    let list = || {
        let mut stream = Stream::undecoded(source, resources, Arc::default())?;
        let storage = if stream.is_at_path(source) {
            Storage::Path(source.path.clone())
        } else {
            let mut copy = spill::create(resources)?;
            io::copy(&mut stream, &mut copy)?;
            Storage::File(Arc::new(copy))
        };
        anyhow::Ok(packed::members(source.name(), storage)?)
    };
    list().with_context(|| source.name())
}
