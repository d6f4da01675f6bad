//! States that keep a group's values. Lists merge by being joined; a [`Digest`] says what goes
//! into them, and makes sense of them at the end.

use anyhow::Result;
use bstr::ByteSlice;
use itertools::Itertools;

use super::entry::{Entries, Entry, put_entry, rising_runs};
use super::lists::Lists;
use super::{ACCEPTED, Batch, Column};
use crate::engine::group::giant::Giant;
use crate::engine::group::line::{EMPTY_STATE, Line, VALUES_MARK, parse_count, unescape};
use crate::engine::group::long_list::LongList;
use crate::engine::group::plan::Summary;
use crate::engine::group::wire::{put_text, take_text};
use crate::record::{Buffer, Span, find_field_starts};

/// More values in one state would not get positions of their own within their block.
const MOST_STATE_VALUES: usize = 1 << 22;

/// One group's list.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    Held(Span<'a>),
    Long(LongList<'a>),
}

/// Room for sorting a list in memory.
#[derive(Default)]
pub struct Sorting {
    keys: Buffer,
    /// Where each entry's key starts, and where the entry does.
    starts: Vec<(usize, usize)>,
    /// A key's first word, and the index of its entry.
    order: Vec<(u64, usize)>,
}

impl Sorting {
    /// Visits the entries in the order of the keys that `write_key` makes.
    pub fn visit(
        &mut self,
        values: Values,
        write_key: impl Fn(Entry, &mut Buffer) + Sync,
        visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()> {
        match values {
            Values::Held(list) if Entries(list).nth(1).is_none() => {
                Entries(list).try_for_each(visit)
            }
            Values::Held(list) => self.sort(list, write_key).try_for_each(visit),
            Values::Long(list) => list.visit_sorted(write_key, visit),
        }
    }

    fn sort<'a>(
        &mut self,
        list: Span<'a>,
        write_key: impl Fn(Entry, &mut Buffer),
    ) -> impl Iterator<Item = Entry<'a>> {
        let (Sorting { keys, starts, order }, mut at) = (self, 0);
        keys.clear();
        starts.clear();
        for entry in Entries(list) {
            starts.push((keys.len(), at));
            write_key(entry, keys);
            at += entry.stored.len();
        }
        starts.push((keys.len(), at));
        let key = |index: usize| keys.span(starts[index].0..starts[index + 1].0);
        order.clear();
        order.extend((0..starts.len() - 1).map(|index| (key(index).word().swap_bytes(), index)));
        order.sort_by_key(|&(word, _)| word);
        for ties in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
            ties.sort_by_key(|&(_, index)| key(index).bytes());
        }
        order.iter().filter_map(move |&(_, index)| Entries(list.skip(starts[index].1)).next())
    }
}

pub fn by_position(entry: Entry, key: &mut Buffer) {
    key.append(&entry.position.to_be_bytes());
}

impl Lists {
    #[inline(always)]
    pub fn push(&mut self, group: usize, position: u64, count: u64, value: Span) {
        self.extend(
            group,
            #[inline(always)]
            |list| put_entry(position, count, value, list),
        );
    }

    /// Adds to the list of each row's group what `put_row` writes, given the row's index.
    #[inline(always)]
    pub fn push_rows(&mut self, groups: &[u32], mut put_row: impl FnMut(usize, &mut Buffer)) {
        if self.len() != 1 {
            for (index, &group) in groups.iter().enumerate() {
                self.extend(
                    group as usize,
                    #[inline(always)]
                    |list| put_row(index, list),
                );
            }
            return;
        }
        // With a local buffer, an entry need not wait for the length that the last one stored.
        self.extend(
            0,
            #[inline(always)]
            |list| {
                let mut local = std::mem::take(list);
                for index in 0..groups.len() {
                    put_row(index, &mut local);
                }
                *list = local;
            },
        );
    }
}

pub trait Digest: Send + 'static {
    /// The memory that printing takes, for each byte of the list.
    const WORKSPACE: usize;
    /// A list never gets shorter, so nothing is gained by holding it.
    const KEEPS_ALL: bool = false;

    fn keeps_positions(&self) -> bool;

    /// Whether a state tells how often each value was seen.
    fn keeps_counts(&self) -> bool {
        false
    }

    /// Writes the entry that a row adds to its list, if any.
    #[inline(always)]
    fn put_row(&mut self, batch: &Batch, index: usize, out: &mut Buffer) {
        let position = batch.position(index) * u64::from(self.keeps_positions());
        put_entry(position, 1, batch.text(index), out);
    }

    fn update(&mut self, lists: &mut Lists, batch: &Batch) {
        put_rows(self, lists, batch);
    }

    /// Takes in a list that was saved.
    #[inline(always)]
    fn merge(&mut self, lists: &mut Lists, group: usize, saved: Span) {
        lists.extend(group, |list| list.put(saved));
    }

    /// Adds to the lists what it has held back, as they are about to be read.
    #[inline(always)]
    fn settle(&mut self, _lists: &mut Lists) {}

    /// Of what it holds back.
    fn memory(&self) -> usize {
        0
    }

    /// The groups are gone.
    fn clear(&mut self) {}

    /// May shorten a list that is about to be saved.
    fn condensed<'a>(&'a mut self, list: Span<'a>) -> Span<'a> {
        list
    }

    fn accepts(&self, value: Span) -> bool {
        !value.bytes().contains(&b'\t')
    }

    /// Visits what a state must hold, in an order that depends on the records alone.
    fn arrange(
        &mut self,
        values: Values,
        sorting: &mut Sorting,
        visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()>;

    fn print(
        &mut self,
        group: usize,
        values: Values,
        sorting: &mut Sorting,
        summary: &Summary,
        line: &mut Line,
    ) -> Result<()>;
}

/// Adds each row's entry to the list of its group.
#[inline(always)]
pub fn put_rows(digest: &mut (impl Digest + ?Sized), lists: &mut Lists, batch: &Batch) {
    lists.push_rows(
        batch.groups,
        #[inline(always)]
        |index, out| digest.put_row(batch, index, out),
    );
}

pub fn print_joined(
    digest: &mut impl Digest,
    values: Values,
    sorting: &mut Sorting,
    line: &mut Line,
) -> Result<()> {
    let (delimiter, mut is_first) = (&line.plan.request.values_delimiter, true);
    digest.arrange(
        values,
        sorting,
        #[inline(always)]
        |entry| {
            if !std::mem::take(&mut is_first) {
                line.out.append(delimiter);
            }
            line.out.put(entry.value);
            line.relieve()
        },
    )
}

/// Every value, in order of arrival.
pub struct Collected;

impl Digest for Collected {
    const WORKSPACE: usize = 2;
    const KEEPS_ALL: bool = true;

    fn keeps_positions(&self) -> bool {
        true
    }

    fn arrange(
        &mut self,
        values: Values,
        _: &mut Sorting,
        visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()> {
        match values {
            Values::Held(list) => {
                let runs = rising_runs(list).map(|(_, run)| Entries(list.slice(run)));
                runs.kmerge_by(|a, b| a.position < b.position).try_for_each(visit)
            }
            Values::Long(list) => list.visit_in_order(visit),
        }
    }

    fn print(
        &mut self,
        _: usize,
        values: Values,
        sorting: &mut Sorting,
        _: &Summary,
        line: &mut Line,
    ) -> Result<()> {
        print_joined(self, values, sorting, line)
    }
}

pub struct ListColumn<D> {
    /// Among the states of a group.
    index: usize,
    lists: Lists,
    digest: D,
    sorting: Sorting,
    parser: StateParser,
}

impl<D: Digest> ListColumn<D> {
    pub fn boxed(index: usize, digest: D) -> Box<dyn Column> {
        Box::new(ListColumn {
            index,
            lists: Lists::default(),
            digest,
            sorting: Sorting::default(),
            parser: StateParser::default(),
        })
    }
}

fn values<'a>(
    lists: &'a Lists,
    index: usize,
    group: usize,
    giant: Option<&'a Giant>,
) -> Values<'a> {
    giant.map_or(Values::Held(lists.get(group)), |giant| Values::Long(giant.list(index)))
}

/// Room for taking a state apart.
#[derive(Default)]
struct StateParser {
    items: Buffer,
    starts: Vec<u32>,
    unescaped: Buffer,
}

impl StateParser {
    /// Visits the counts and values of a state. `None` if it is malformed, or `visit` says so.
    fn parse(
        &mut self,
        state: &[u8],
        has_counts: bool,
        mut visit: impl FnMut(u64, Span) -> bool,
    ) -> Option<()> {
        let StateParser { items, starts, unescaped } = self;
        items.clear();
        items.put_then(state.strip_prefix(&[VALUES_MARK])?.into(), b'\n');
        let len = find_field_starts(items, b',', starts).fields;
        (len <= MOST_STATE_VALUES).then_some(())?;
        let has_escapes = state.find_byte(b'%').is_some();
        for bounds in starts[..=len].windows(2) {
            let (mut count, mut value) =
                (1, items.span(bounds[0] as usize..bounds[1] as usize - 1));
            if has_counts {
                let (digits, _) = value.bytes().split_once_str("*")?;
                (count, value) = (parse_count(digits)?, value.skip(digits.len() + 1));
            }
            if has_escapes {
                unescape(value.bytes(), unescaped)?;
                value = unescaped.whole();
            }
            visit(count, value).then_some(())?;
        }
        Some(())
    }
}

impl<D: Digest> Column for ListColumn<D> {
    fn resize(&mut self, groups: usize) {
        self.lists.resize(groups);
    }

    fn clear(&mut self) {
        self.lists.clear();
        self.digest.clear();
    }

    fn memory(&self) -> usize {
        self.lists.memory(D::WORKSPACE) + self.digest.memory()
    }

    fn is_ripe(&self, lists: usize) -> bool {
        D::KEEPS_ALL && self.lists.are_long(lists)
    }

    fn update(&mut self, batch: &Batch) {
        self.digest.update(&mut self.lists, batch);
    }

    #[inline(always)]
    fn save(&mut self, group: usize, out: &mut Buffer) {
        self.digest.settle(&mut self.lists);
        put_text(self.digest.condensed(self.lists.get(group)), out);
    }

    #[inline(always)]
    fn merge(&mut self, group: usize, saved: &mut Span) {
        self.digest.merge(&mut self.lists, group, take_text(saved));
    }

    fn print(&mut self, group: usize, summary: &Summary, line: &mut Line) -> Result<()> {
        self.digest.settle(&mut self.lists);
        let values = values(&self.lists, self.index, group, line.giant);
        self.digest.print(group, values, &mut self.sorting, summary, line)
    }

    fn print_state(&mut self, group: usize, line: &mut Line) -> Result<()> {
        self.digest.settle(&mut self.lists);
        let values = values(&self.lists, self.index, group, line.giant);
        let (keeps_counts, mut written) = (self.digest.keeps_counts(), 0);
        self.digest.arrange(values, &mut self.sorting, |entry| {
            line.put_state_value(
                keeps_counts.then_some(entry.count),
                entry.value.bytes(),
                &mut written,
            )
        })?;
        if written == 0 {
            line.out.append(EMPTY_STATE);
        }
        Ok(())
    }

    fn accepts(&mut self, state: Span) -> bool {
        let digest = &self.digest;
        self.parser
            .parse(state.bytes(), digest.keeps_counts(), |_, value| digest.accepts(value))
            .is_some()
    }

    fn absorb(&mut self, batch: &Batch) {
        // Positions count values, not rows, so that those of one state keep their order.
        let step = u64::from(self.digest.keeps_positions());
        let mut position = batch.position(0) * step;
        for (group, _, state) in batch.states() {
            let push = |count, value: Span| {
                self.lists.push(group, position, count, value);
                position += step;
                true
            };
            self.parser.parse(state.bytes(), self.digest.keeps_counts(), push).expect(ACCEPTED);
        }
    }
}
