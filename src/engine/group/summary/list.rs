//! States that keep a group's values. Lists merge by being joined; a [`Digest`] says what goes
//! into them, and makes sense of them at the end.

use anyhow::Result;
use bstr::ByteSlice;

use super::{ACCEPTED, Batch, Column};
use crate::engine::group::giant::{Giant, visit_sorted};
use crate::engine::group::line::{EMPTY_STATE, Line, VALUES_MARK, parse_count, unescape};
use crate::engine::group::plan::Summary;
use crate::engine::group::wire::{put_text, take_text};
use crate::record::{Buffer, Span, take_varint};

/// What a list takes before it holds anything.
const LIST_COST: usize = 200;
/// More values in one state would not get positions of their own within their block.
const MOST_STATE_VALUES: usize = 1 << 22;

#[derive(Clone, Copy, Default)]
pub struct Entry<'a> {
    /// Zero where order does not matter.
    pub position: u64,
    pub count: u64,
    pub value: Span<'a>,
    /// The whole entry, as it lies in a list.
    pub stored: Span<'a>,
}

#[inline(always)]
pub fn put_entry(position: u64, count: u64, value: Span, out: &mut Buffer) {
    if position | count | (value.len() as u64) < 0x80 {
        out.append(&[position as u8, count as u8, value.len() as u8]);
    } else {
        [position, count, value.len() as u64].into_iter().for_each(|part| out.put_varint(part));
    }
    out.put(value);
}

pub struct Entries<'a>(pub Span<'a>);

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        let (rest, mut at) = (self.0, 0);
        if rest.is_empty() {
            return None;
        }
        let position = take_varint(rest.bytes(), &mut at);
        let count = take_varint(rest.bytes(), &mut at);
        let end = take_varint(rest.bytes(), &mut at) as usize + at;
        self.0 = rest.skip(end);
        Some(Entry { position, count, value: rest.slice(at..end), stored: rest.slice(0..end) })
    }
}

/// One group's list.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    Held(Span<'a>),
    /// With the index of the list among the group's.
    Spilled(&'a Giant<'a>, usize),
}

/// Room for sorting a list in memory.
#[derive(Default)]
pub struct Sorting {
    keys: Buffer,
    /// A key's first word and its bounds, and where its entry starts.
    order: Vec<(u64, usize, usize, usize)>,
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
            Values::Held(list) => self.sort(list, write_key).try_for_each(visit),
            Values::Spilled(giant, list) => visit_sorted(giant.sort(list, write_key)?.0, visit),
        }
    }

    pub fn sort<'a>(
        &mut self,
        list: Span<'a>,
        write_key: impl Fn(Entry, &mut Buffer),
    ) -> impl Iterator<Item = Entry<'a>> {
        let (Sorting { keys, order }, mut at) = (self, 0);
        keys.clear();
        order.clear();
        for entry in Entries(list) {
            let start = keys.len();
            write_key(entry, keys);
            order.push((keys.span(start..keys.len()).word().swap_bytes(), start, keys.len(), at));
            at += entry.stored.len();
        }
        order.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| keys[a.1..a.2].cmp(&keys[b.1..b.2])));
        order.iter().filter_map(move |&(.., at)| Entries(list.skip(at)).next())
    }
}

pub fn by_position(entry: Entry, key: &mut Buffer) {
    key.append(&entry.position.to_be_bytes());
}

/// A list for each group.
#[derive(Default)]
pub struct Lists {
    /// Those past `len` are empty, and wait to be used again.
    lists: Vec<Buffer>,
    len: usize,
    bytes: usize,
    longest: usize,
}

impl Lists {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn edit(&mut self, group: usize, edit: impl FnOnce(&mut Buffer)) {
        let list = &mut self.lists[group];
        let before = list.len();
        edit(list);
        self.bytes = self.bytes + list.len() - before;
        self.longest = self.longest.max(list.len());
    }

    #[inline(always)]
    pub fn push(&mut self, group: usize, position: u64, count: u64, value: Span) {
        self.edit(
            group,
            #[inline(always)]
            |list| put_entry(position, count, value, list),
        );
    }
}

pub trait Digest: Send + 'static {
    /// The memory that printing takes, for each byte of the list.
    const WORKSPACE: usize;

    fn keeps_positions(&self) -> bool;

    /// Whether a state tells how often each value was seen.
    fn keeps_counts(&self) -> bool {
        false
    }

    fn update(&mut self, lists: &mut Lists, batch: &Batch) {
        let keeps_positions = self.keeps_positions();
        for (group, position, text) in batch.texts() {
            lists.push(group, if keeps_positions { position } else { 0 }, 1, text);
        }
    }

    /// The groups are gone.
    fn clear(&mut self) {}

    /// May shorten a list that is about to be saved.
    fn condense(&mut self, _list: &mut Buffer) {}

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

pub fn print_joined(
    digest: &mut impl Digest,
    values: Values,
    sorting: &mut Sorting,
    line: &mut Line,
) -> Result<()> {
    let (delimiter, mut is_first) = (&line.plan.request.values_delimiter, true);
    digest.arrange(values, sorting, |entry| {
        if !std::mem::take(&mut is_first) {
            line.out.append(delimiter);
        }
        line.out.put(entry.value);
        line.relieve()
    })
}

/// Every value, in order of arrival.
pub struct Collected;

impl Digest for Collected {
    const WORKSPACE: usize = 8;

    fn keeps_positions(&self) -> bool {
        true
    }

    fn arrange(
        &mut self,
        values: Values,
        sorting: &mut Sorting,
        visit: impl FnMut(Entry) -> Result<()> + Send,
    ) -> Result<()> {
        sorting.visit(values, by_position, visit)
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
    scratch: Buffer,
}

impl<D: Digest> ListColumn<D> {
    pub fn boxed(index: usize, digest: D) -> Box<dyn Column> {
        Box::new(ListColumn {
            index,
            lists: Lists::default(),
            digest,
            sorting: Sorting::default(),
            scratch: Buffer::default(),
        })
    }
}

fn values<'a>(
    lists: &'a Lists,
    index: usize,
    group: usize,
    giant: Option<&'a Giant>,
) -> Values<'a> {
    giant.map_or(Values::Held(lists.lists[group].whole()), |giant| Values::Spilled(giant, index))
}

/// Visits the counts and values of a state. `None` if it is malformed, or `visit` says so.
fn parse_state(
    state: &[u8],
    has_counts: bool,
    value: &mut Buffer,
    mut visit: impl FnMut(u64, Span) -> bool,
) -> Option<()> {
    let items = state.strip_prefix(&[VALUES_MARK])?.split(|&byte| byte == b',');
    for (index, item) in items.enumerate() {
        let (count, text) = if has_counts { item.split_once_str("*")? } else { (&b"1"[..], item) };
        unescape(text, value)?;
        (index < MOST_STATE_VALUES && visit(parse_count(count)?, value.whole())).then_some(())?;
    }
    Some(())
}

impl<D: Digest> Column for ListColumn<D> {
    fn resize(&mut self, groups: usize) {
        self.lists.len = groups;
        if self.lists.lists.len() < groups {
            self.lists.lists.resize_with(groups, Buffer::default);
        }
    }

    fn clear(&mut self) {
        let Lists { lists, len, .. } = &mut self.lists;
        // The next groups are likely to need as much as these did, and no more is kept.
        lists.truncate(*len);
        for list in lists.iter_mut() {
            if list.capacity() > LIST_COST + 2 * list.len() {
                *list = Buffer::default();
            }
            list.clear();
        }
        self.lists = Lists { lists: std::mem::take(lists), ..Lists::default() };
        self.digest.clear();
    }

    fn memory(&self) -> usize {
        LIST_COST * self.lists.len + 3 * self.lists.bytes + D::WORKSPACE * self.lists.longest
    }

    fn update(&mut self, batch: &Batch) {
        self.digest.update(&mut self.lists, batch);
    }

    fn save(&mut self, group: usize, out: &mut Buffer) {
        self.lists.edit(group, |list| {
            self.digest.condense(list);
            put_text(list.whole(), out);
        });
    }

    #[inline(always)]
    fn merge(&mut self, group: usize, saved: &mut Span) {
        self.lists.edit(group, |list| list.put(take_text(saved)));
    }

    fn print(&mut self, group: usize, summary: &Summary, line: &mut Line) -> Result<()> {
        let values = values(&self.lists, self.index, group, line.giant);
        self.digest.print(group, values, &mut self.sorting, summary, line)
    }

    fn print_state(&mut self, group: usize, line: &mut Line) -> Result<()> {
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

    fn accepts(&mut self, state: &[u8]) -> bool {
        let digest = &self.digest;
        parse_state(state, digest.keeps_counts(), &mut self.scratch, |_, value| {
            digest.accepts(value)
        })
        .is_some()
    }

    fn absorb(&mut self, batch: &Batch) {
        // Positions count values, not rows, so that those of one state keep their order.
        let step = u64::from(self.digest.keeps_positions());
        let mut position = batch.position * step;
        for (group, _, state) in batch.states() {
            let push = |count, value: Span| {
                self.lists.push(group, position, count, value);
                position += step;
                true
            };
            parse_state(state, self.digest.keeps_counts(), &mut self.scratch, push)
                .expect(ACCEPTED);
        }
    }
}
