//! Reading in blocks, and finding the lines of a block as Hadoop's LineReader does.

use std::io::{ErrorKind, Read};

use anyhow::{Result, ensure};
use memchr::memmem;

use super::Pair;
use crate::record::{Buffer, find_field_starts};

pub const LONGEST_RECORD: usize = 256 << 20;

/// Shows `take` about `size` bytes at a time, and whether they are the last. It says how many it
/// has used, and sees the others again.
pub fn read_blocks(
    mut source: impl Read,
    size: usize,
    mut take: impl FnMut(&mut Buffer, bool) -> Result<usize>,
) -> Result<()> {
    let (mut block, mut is_last) = (Buffer::default(), false);
    while !is_last {
        ensure!(block.len() <= LONGEST_RECORD, "a record is longer than the limit of 256M");
        // Looking at a long record again after each read would be quadratic.
        let wanted = size.max(2 * block.len()).min(LONGEST_RECORD + 2);
        while !is_last && block.len() < wanted {
            let room = wanted - block.len();
            match source.read(&mut block.room(room)[..room]) {
                Ok(0) => is_last = true,
                Ok(count) => block.advance(count),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        if !block.is_empty() {
            let used = take(&mut block, is_last)?;
            block.remove_front(used);
        }
    }
    ensure!(block.is_empty(), "the last record is cut short");
    Ok(())
}

/// The whole lines at the start of a block.
#[derive(Default)]
pub struct Lines {
    /// Each line, without its ending, as the value of an empty key.
    pub pairs: Vec<Pair>,
    /// Whether an LF alone ends each of them.
    pub are_plain: bool,
    starts: Vec<u32>,
}

impl Lines {
    /// LF, CRLF and CR each end a line. Gives the length of all the lines with their endings.
    pub fn find(&mut self, block: &mut Buffer, is_last: bool) -> usize {
        if is_last && block.last().is_some_and(|&last| last != b'\n') {
            block.push(b'\n');
        }
        let found = find_field_starts(block, b'\r', &mut self.starts);
        self.are_plain = found.fields == found.lines;
        // An LF may yet follow a CR.
        let count = found.fields - usize::from(block.last() == Some(&b'\r'));
        let lines = self.starts[..=count]
            .windows(2)
            .map(|bounds| Pair { key: bounds[0]..bounds[0], value: bounds[0]..bounds[1] - 1 });
        self.pairs.clear();
        if self.are_plain {
            self.pairs.extend(lines);
        } else {
            let is_within_ending =
                |at: u32| at > 0 && block[at as usize - 1..].starts_with(b"\r\n");
            self.pairs.extend(lines.filter(|line| !is_within_ending(line.value.start)));
        }
        self.starts[count] as usize
    }

    /// Like `find`, where only `delimiter` ends a line.
    pub fn find_delimited(&mut self, block: &[u8], delimiter: &[u8], is_last: bool) -> usize {
        self.are_plain = delimiter == b"\n";
        self.pairs.clear();
        let mut start = 0;
        let mut add = |start: usize, end: usize| {
            let (start, end) = (start as u32, end as u32);
            self.pairs.push(Pair { key: start..start, value: start..end });
        };
        for end in memmem::find_iter(block, delimiter) {
            add(start, end);
            start = end + delimiter.len();
        }
        if is_last && start < block.len() {
            add(start, block.len());
            (start, self.are_plain) = (block.len(), false);
        }
        start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_may_end_anywhere() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in (1..12).cycle().take(500) {
            let text: String = (0..random.usize(..30))
                .map(|_| random.choice(['a', 'b', '\r', '\n']).unwrap())
                .collect();
            let plain = text.replace("\r\n", "\n").replace('\r', "\n");
            let (mut lines, mut found) = (Lines::default(), Vec::new());
            read_blocks(text.as_bytes(), size, |block, is_last| {
                let used = lines.find(block, is_last);
                for Pair { value, .. } in &lines.pairs {
                    found.push(String::from_utf8(
                        block[value.start as usize..value.end as usize].into(),
                    )?);
                }
                Ok(used)
            })
            .unwrap();
            assert_eq!(found, Vec::from_iter(plain.lines()), "{text:?} by {size}");
        }
    }
}
