//! The map tasks of a job, cut and numbered as in Hadoop's local mode.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroU64;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::listing::{InputFile, Subfolders, list, split_list};
use super::records::{Lines, read_blocks};
use super::{InputFormat, Job, LaunchError};
use crate::format::codec::Codec;

const LOCAL_BLOCK_SIZE: u64 = 32 << 20;
/// The distance between a SequenceFile's sync marks.
const LEAST_SEQUENCE_SPLIT: u64 = 102_400;
/// The last split of a file may be this much larger than the others.
const SLOP: f64 = 1.1;
const COUNTED_AT_ONCE: usize = 256 << 10;

/// One map task's input. Of text it reads each line that starts at or before `start + length`,
/// except its first line if another split of the file comes before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// Absolute.
    pub path: PathBuf,
    pub start: u64,
    pub length: u64,
    pub is_first: bool,
    pub file_length: u64,
    /// What the name says that text is compressed with. Such a file is never cut.
    pub codec: Option<Codec>,
}

/// The splits in task order: the largest first. There are none for a folder without files.
pub fn splits(job: &Job) -> Result<Vec<Split>> {
    let setting = |name: &str| format!("mapreduce.input.fileinputformat.{name}");
    let flag = |name| job.properties.flag(&setting(name), false);
    let subfolders = if flag("input.dir.recursive")? {
        Subfolders::Read
    } else if flag("input.dir.nonrecursive.ignore.subdirs")? {
        Subfolders::Ignore
    } else {
        Subfolders::Refuse
    };
    let mut files = Vec::new();
    for uri in job.inputs.iter().flat_map(|input| split_list(input)) {
        files.extend(list(job.local_path(uri)?, subfolders).map_err(LaunchError)?);
    }

    // Local mode aims at one map task, whatever mapreduce.job.maps says.
    let total: u64 = files.iter().map(|file| file.length).sum();
    let block = job.properties.number("fs.local.block.size")?;
    let least = job.properties.number(&setting("split.minsize"))?;
    let size = total.min(block.unwrap_or(LOCAL_BLOCK_SIZE)).max(least.unwrap_or(0)).max(1);

    let mut splits = Vec::new();
    for file in &files {
        let cut = cut(file, &job.input_format, size);
        let cut = cut.with_context(|| format!("cannot split {}", file.path.display()));
        splits.extend(cut.map_err(LaunchError)?);
    }
    splits.sort_by_key(|split| Reverse(split.length));
    Ok(splits)
}

fn cut(file: &InputFile, format: &InputFormat, size: u64) -> Result<Vec<Split>> {
    let by_name = Codec::from_suffix(&file.path);
    let (ranges, codec) = match (format, by_name) {
        (InputFormat::Sequence | InputFormat::SequenceAsText, _) => {
            (by_size(file.length, size.max(LEAST_SEQUENCE_SPLIT)), None)
        }
        (InputFormat::NLine { lines }, codec) => {
            ensure!(codec.is_none(), "NLineInputFormat cannot cut a compressed file");
            (by_lines(file, *lines)?, None)
        }
        (_, None) => (by_size(file.length, size), None),
        (_, Some(_)) => (by_size(file.length, u64::MAX), by_name),
    };
    let split = |(index, range): (usize, Range<u64>)| Split {
        path: file.path.clone(),
        start: range.start,
        length: range.end - range.start,
        is_first: index == 0,
        file_length: file.length,
        codec,
    };
    Ok(ranges.into_iter().enumerate().map(split).collect())
}

fn by_size(length: u64, size: u64) -> Vec<Range<u64>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    while (length - start) as f64 / size as f64 > SLOP {
        ranges.push(start..start + size);
        start += size;
    }
    ranges.push(start..length);
    ranges
}

/// Each range is a byte early, so that the reader's rule gives it exactly its own lines.
fn by_lines(file: &InputFile, per_split: NonZeroU64) -> Result<Vec<Range<u64>>> {
    let (mut starts, mut lines) = (Vec::new(), Lines::default());
    let (mut offset, mut skipped, step) = (0, 0, per_split.get() as usize);
    read_blocks(File::open(&file.path)?.take(file.length), COUNTED_AT_ONCE, |block, is_last| {
        let used = lines.find(block, is_last);
        let firsts = lines.pairs.iter().skip(skipped).step_by(step);
        starts.extend(firsts.map(|line| offset + u64::from(line.value.start)));
        skipped = (skipped + (step - lines.pairs.len() % step)) % step;
        offset += used as u64;
        Ok(used)
    })?;
    let bounds = starts.into_iter().chain([file.length]).map(|at| at.saturating_sub(1));
    Ok(bounds.tuple_windows().map(|(start, end)| start..end).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::{exit_status, test_job};

    fn of(options: &str, input: &str) -> Result<Vec<(u64, u64)>> {
        let mut job = test_job(&format!("-mapper cat {options}"))?;
        job.inputs = vec![format!("tests/data/streaming/files/{input}")];
        Ok(splits(&job)?.iter().map(|s| (s.start, s.length)).collect())
    }

    #[test]
    fn the_last_split_may_be_a_tenth_larger() {
        assert_eq!(by_size(210, 100), [0..100, 100..210]);
        assert_eq!(by_size(211, 100), [0..100, 100..200, 200..211]);
        assert_eq!(of("", "empty.txt").unwrap(), [(0, 0)]);
    }

    #[test]
    fn the_largest_comes_first() {
        assert_eq!(of("", "logs").unwrap(), [(0, 22), (0, 15), (0, 7)]);
        assert_eq!(
            of("-inputformat NLineInputFormat", "endings.txt").unwrap(),
            [(0, 4), (4, 4), (8, 4), (14, 3), (12, 2)]
        );
    }

    #[test]
    fn what_is_cut() {
        let count = |options: &str, input| {
            of(&format!("-D fs.local.block.size=40 {options}"), input).unwrap().len()
        };
        assert_eq!(count("", "dotted.txt"), 2);
        assert_eq!(count("-D mapred.min.split.size=80", "dotted.txt"), 1);
        assert_eq!(count("", "compressed/words.gz"), 1);
        assert_eq!(count("", "compressed/words.bz2"), 1);
        assert_eq!(count("-inputformat SequenceFileInputFormat", "text.seq"), 1);
    }

    #[test]
    fn a_missing_input_has_hadoops_status() {
        assert_eq!(exit_status(&of("", "absent").unwrap_err()), 5);
    }
}
