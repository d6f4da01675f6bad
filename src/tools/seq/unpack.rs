//! `unpack`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::{Chunks, each_member, members_of};
use crate::format::seq::packed::Member;
use crate::output::PendingTree;
use crate::record::Buffer;
use crate::runtime::Resources;

pub fn unpack(paths: &[PathBuf], folder: &Path, resources: &Resources) -> Result<()> {
    let members = members_of(paths, resources)?;
    let tree = PendingTree::create(folder)?;
    for member in &members {
        tree.admit(&member.path).with_context(|| member.name())?;
    }
    let restore = |member: &Member, chunks: &mut Chunks, _: &mut Buffer| {
        let mut file = tree.create_file(&member.path)?;
        let blame = |error| io::Error::other(format!("cannot write {}: {error}", folder.display()));
        let write = |chunk: &[u8]| file.write_all(chunk).map_err(blame);
        chunks.read(member.open(resources.threads)?, write)?;
        let modified = member.modified.and_then(time_at);
        modified.map_or(Ok(()), |time| file.set_modified(time))
    };
    each_member(&members, resources, restore, |_| Ok(()))?;
    tree.publish()
}

fn time_at(seconds: i64) -> Option<SystemTime> {
    let distance = Duration::from_secs(seconds.unsigned_abs());
    match seconds {
        0.. => SystemTime::UNIX_EPOCH.checked_add(distance),
        _ => SystemTime::UNIX_EPOCH.checked_sub(distance),
    }
}
