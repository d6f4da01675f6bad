//! `list` and `info`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use md5::{Digest, Md5};

use super::{BATCH, Chunks, each_member, members_of, put_path};
use crate::format::seq::packed::Member;
use crate::format::seq::{Cutter, Header, Mode, Piece};
use crate::format::text::put_field;
use crate::input::{self, Source, Stream};
use crate::output::{Output, OutputOptions};
use crate::record::Buffer;
use crate::runtime::Resources;

pub fn list(paths: &[PathBuf], resources: &Resources) -> Result<()> {
    let mut output = Output::create(&OutputOptions::default(), resources)?;
    let describe = |member: &Member, chunks: &mut Chunks, out: &mut Buffer| {
        let mut md5 = Md5::new();
        let size = chunks.read(member.open(1)?, |chunk| {
            md5.update(chunk);
            Ok(())
        })?;
        put_path(&member.path, b'\t', out);
        let md5 = u128::from_be_bytes(md5.finalize().into());
        writeln!(out, "{size}\t{md5:032x}")
    };
    let members = members_of(paths, resources)?;
    each_member(&members, resources, describe, |lines| output.write(lines))?;
    output.finish()
}

pub fn info(paths: &[PathBuf], resources: &Resources) -> Result<()> {
    let mut output = Output::create(&OutputOptions::default(), resources)?;
    let sources = input::sources(paths)?;
    for source in &sources {
        let mut lines = Buffer::default();
        if sources.len() > 1 {
            lines.append(b"file\t");
            put_path(&source.path, b'\n', &mut lines);
        }
        put_facts(source, resources, &mut lines).with_context(|| source.name())?;
        output.write(&lines)?;
    }
    output.finish()
}

/// The header and the number of records. Decodes nothing, so any class and any codec will do.
fn survey(source: &Source, resources: &Resources) -> Result<(Header, usize)> {
    let stream = Stream::undecoded(source, resources, Arc::default())?;
    if let Some(size) = source.size.filter(|_| stream.is_at_path(source)) {
        let mut cutter = Cutter::new(File::open(&source.path)?)?;
        return Ok((cutter.header().clone(), cutter.count_by_seeking(size)?));
    }
    let (mut cutter, mut piece, mut records) = (Cutter::new(stream)?, Piece::default(), 0);
    while cutter.next_piece(BATCH as usize, &mut piece)? {
        records += piece.records();
    }
    Ok((cutter.header().clone(), records))
}

fn put_facts(source: &Source, resources: &Resources, out: &mut Buffer) -> Result<()> {
    let (header, records) = survey(source, resources)?;
    let mut put = |name: &str, values: &[&[u8]]| {
        out.append(name.as_bytes());
        for value in values {
            out.push(b'\t');
            put_field(value, out);
        }
        out.push(b'\n');
    };
    let mode = match header.mode {
        Mode::None => "none",
        Mode::Record => "record",
        Mode::Block => "block",
    };
    let codec = header.codec_class.as_deref().unwrap_or("none");
    put("key", &[header.key_class.as_bytes()]);
    put("value", &[header.value_class.as_bytes()]);
    put("mode", &[mode.as_bytes()]);
    put("codec", &[codec.as_bytes()]);
    for (name, value) in &header.metadata {
        put("metadata", &[name, value]);
    }
    put("records", &[records.to_string().as_bytes()]);
    Ok(())
}
