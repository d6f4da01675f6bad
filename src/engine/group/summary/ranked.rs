//! A group's records with the highest numbers, or the lowest. An entry's value is the number as it
//! was written, a TAB, and the record.

use std::cmp::Ordering;

use anyhow::Result;
use bstr::ByteSlice;

use super::entry::Entry;
use super::list::{Digest, Sorting, Values, by_position};
use super::lists::Lists;
use super::{Batch, known_number};
use crate::engine::group::line::Line;
use crate::engine::group::plan::Summary;
use crate::record::key::encode_number;
use crate::record::{Buffer, Number, Span};

#[derive(Clone, Default)]
struct Standing {
    /// The entries in the list.
    count: usize,
    /// The number and the position of the last record that was kept, once some were dropped.
    bound: Option<(Number, u64)>,
}

pub struct Ranked {
    limit: usize,
    is_descending: bool,
    standings: Vec<Standing>,
    sorting: Sorting,
    scratch: Buffer,
}

/// The number's text, and the record.
fn split(value: Span) -> Option<(Span, Span)> {
    let tab = value.bytes().find_byte(b'\t')?;
    Some((value.slice(0..tab), value.skip(tab + 1)))
}

fn parts(entry: Entry) -> (Span, Span) {
    split(entry.value).expect("a TAB follows the number")
}

/// The best first; of equals, the earliest.
fn by_rank(is_descending: bool) -> impl Fn(Entry, &mut Buffer) + Sync {
    move |entry, key| {
        let number = known_number(parts(entry).0);
        encode_number(&if is_descending { -&number } else { number }, key);
        by_position(entry, key);
    }
}

impl Ranked {
    pub fn new(limit: usize, is_descending: bool) -> Self {
        Ranked {
            limit,
            is_descending,
            standings: Vec::new(),
            sorting: Sorting::default(),
            scratch: Buffer::default(),
        }
    }

    #[inline(never)]
    fn admit(&mut self, lists: &mut Lists, group: usize, batch: &Batch, index: usize) {
        let Ranked { standings, scratch, sorting, .. } = self;
        scratch.clear();
        scratch.put_then(batch.text(index), b'\t');
        scratch.put(batch.rows.line(batch.rows.list()[index]));
        lists.push(group, batch.position + index as u64, 1, scratch.whole());
        let standing = &mut standings[group];
        standing.count += 1;
        if standing.count / 2 <= self.limit {
            return;
        }
        scratch.clear();
        let kept = sorting.sort(lists.get(group), by_rank(self.is_descending)).take(self.limit);
        let last = kept.inspect(|entry| scratch.put(entry.stored)).last();
        let bound = last.map(|last| (known_number(parts(last).0), last.position));
        *standing = Standing { count: self.limit, bound };
        lists.replace(group, scratch);
    }
}

impl Digest for Ranked {
    const WORKSPACE: usize = 6;
    const PUTS_ROWS: bool = false;

    fn keeps_positions(&self) -> bool {
        true
    }

    fn update(&mut self, lists: &mut Lists, batch: &Batch) {
        self.standings.resize(lists.len(), Standing::default());
        // Where the numbers get ever better, as times do, going backwards admits fewer.
        let ends = batch.numbers().next().zip(batch.numbers().next_back());
        let better = if self.is_descending { Ordering::Greater } else { Ordering::Less };
        let is_improving = ends.is_some_and(|((.., first), (.., last))| last.cmp(first) == better);
        let offer = |(group, index, number): (usize, usize, &Number)| {
            let is_out = self.standings[group].bound.as_ref().is_some_and(|(bound, position)| {
                let rank = if self.is_descending { bound.cmp(number) } else { number.cmp(bound) };
                rank.then((batch.position + index as u64).cmp(position)).is_gt()
            });
            if !is_out {
                self.admit(lists, group, batch, index);
            }
        };
        if is_improving {
            batch.numbers().rev().for_each(offer)
        } else {
            batch.numbers().for_each(offer)
        }
    }

    fn clear(&mut self) {
        self.standings.clear();
    }

    fn accepts(&self, value: Span) -> bool {
        split(value).is_some_and(|(number, _)| Number::parse(number).is_ok())
    }

    fn arrange(
        &mut self,
        values: Values,
        sorting: &mut Sorting,
        mut visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()> {
        let mut places = 0..self.limit;
        sorting.visit(values, by_rank(self.is_descending), |entry| {
            places.next().map_or(Ok(()), |_| visit(entry))
        })
    }

    fn print(
        &mut self,
        _: usize,
        values: Values,
        sorting: &mut Sorting,
        _: &Summary,
        line: &mut Line,
    ) -> Result<()> {
        self.arrange(values, sorting, |entry| {
            line.out.put_then(parts(entry).1, b'\n');
            line.relieve()
        })
    }
}
