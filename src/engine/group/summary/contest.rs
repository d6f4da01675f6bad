//! Finds the best few entries of each group. The entrants of all groups share one log, which is
//! thinned out whenever half of it is surplus; so an entrant costs the same however many are wanted.

use std::cmp::Ordering;

use bstr::ByteSlice;

use super::entry::{Entries, Entry};
use super::known_number;
use crate::record::{Buffer, Number, Span};
use crate::sys::prefetch;

/// Less surplus than this is not worth a pass.
const LEAST_SURPLUS: usize = 32;
/// In entrants.
const AHEAD: usize = 8;
/// Numbers of fewer units are *plain*: they differ by several steps of a double, or not at all.
const PLAIN_UNITS: u64 = 10u64.pow(15);

/// What settles nearly every comparison. Lower is better.
#[derive(Clone, Copy, Default)]
struct Score {
    /// The nearest double, as bits that rise with it. The lowest is set unless the number is plain.
    nearest: u64,
    position: u64,
}

impl Score {
    const WORST: Score = Score { nearest: u64::MAX, position: u64::MAX };

    #[inline(always)]
    fn new(number: &Number, is_descending: bool, position: u64) -> Self {
        let is_plain =
            matches!(number, Number::Small { units, .. } if units.unsigned_abs() < PLAIN_UNITS);
        // Adding zero makes both zeros one.
        let bits = (number.to_f64() + 0.0).to_bits();
        let rising = bits ^ ((bits as i64 >> 63) as u64 | 1 << 63);
        let nearest = if is_descending { !rising } else { rising };
        Score { nearest: nearest & !1 | u64::from(!is_plain), position }
    }

    /// `None` where only the numbers themselves can tell.
    #[inline(always)]
    fn compare(self, other: Score) -> Option<Ordering> {
        let whole = |score: Score| u128::from(score.nearest) << 64 | u128::from(score.position);
        let is_vague = self.nearest ^ other.nearest <= 1 && (self.nearest | other.nearest) & 1 == 1;
        (!is_vague).then(|| whole(self).cmp(&whole(other)))
    }
}

#[derive(Clone, Copy, Default)]
struct Entrant {
    score: Score,
    group: u32,
    /// Of its entry.
    len: u32,
    start: usize,
}

impl Entrant {
    #[inline(always)]
    fn entry<'a>(&self, entries: &'a Buffer) -> Span<'a> {
        entries.span(self.start..self.start + self.len as usize)
    }

    #[cold]
    fn compare_exactly(&self, other: &Entrant, entries: &Buffer, is_descending: bool) -> Ordering {
        let [ours, its] = [self, other].map(|entrant| number_at(entrant.start, entries));
        compare_exactly((&ours, self.score.position), (&its, other.score.position), is_descending)
    }
}

fn number_at(start: usize, entries: &Buffer) -> Number {
    known_number(parts(Entries(entries.whole().skip(start)).next().expect("it was written")).0)
}

/// Each is a number and its position.
fn compare_exactly(a: (&Number, u64), b: (&Number, u64), is_descending: bool) -> Ordering {
    (if is_descending { b.0.cmp(a.0) } else { a.0.cmp(b.0) }).then(a.1.cmp(&b.1))
}

#[derive(Clone, Copy)]
pub struct Standing {
    /// The last of the group's winners, when the log was last thinned out.
    bound: Score,
    /// Where the entry of that winner starts.
    start: usize,
    /// Of its entrants in the log.
    count: usize,
}

#[derive(Default)]
struct Log {
    entrants: Vec<Entrant>,
    entries: Buffer,
}

impl Log {
    fn clear(&mut self) {
        self.entrants.clear();
        self.entries.release();
    }
}

#[derive(Default)]
pub struct Contest {
    pub limit: usize,
    pub is_descending: bool,
    log: Log,
    spare: Log,
    pub standings: Vec<Standing>,
    /// The numbers of the bounds, where scores could not tell.
    exact_bounds: Vec<Option<Number>>,
    /// The entrants that cannot win, whichever those are.
    surplus: usize,
}

/// The number's text, and the record.
pub fn split(value: Span) -> Option<(Span, Span)> {
    let tab = value.bytes().find_byte(b'\t')?;
    Some((value.slice(0..tab), value.skip(tab + 1)))
}

pub fn parts(entry: Entry) -> (Span, Span) {
    split(entry.value).expect("a TAB follows the number")
}

impl Contest {
    pub fn new(limit: usize, is_descending: bool) -> Self {
        Contest { limit, is_descending, ..Contest::default() }
    }

    pub fn resize(&mut self, groups: usize) {
        self.standings.resize(groups, Standing { bound: Score::WORST, start: 0, count: 0 });
    }

    pub fn clear(&mut self) {
        self.resize(0);
        self.log.clear();
        self.exact_bounds.clear();
        self.surplus = 0;
    }

    /// With the spare log, and room to grow.
    pub fn memory(&self) -> usize {
        let log = size_of_val(&self.log.entrants[..]) + self.log.entries.len();
        3 * log + size_of_val(&self.standings[..]) + size_of_val(&self.exact_bounds[..])
    }

    /// Takes in the entry that `write` appends, unless it is plainly out.
    #[inline(always)]
    pub fn offer(
        &mut self,
        group: usize,
        number: &Number,
        position: u64,
        write: impl FnOnce(&mut Buffer),
    ) {
        let score = Score::new(number, self.is_descending, position);
        let rank = score.compare(self.standings[group].bound);
        if rank.unwrap_or_else(|| self.compare_with_bound(group, number, position)).is_gt() {
            return;
        }
        let standing = &mut self.standings[group];
        let Log { entrants, entries } = &mut self.log;
        let start = entries.len();
        write(entries);
        entrants.push(Entrant {
            score,
            group: group as u32,
            len: (entries.len() - start) as u32,
            start,
        });
        standing.count += 1;
        self.surplus += usize::from(standing.count > self.limit);
        if self.surplus > (entrants.len() / 2).max(self.standings.len() / 4) + LEAST_SURPLUS {
            self.thin_out();
        }
    }

    #[inline(never)]
    fn compare_with_bound(&mut self, group: usize, number: &Number, position: u64) -> Ordering {
        let Standing { bound, start, .. } = self.standings[group];
        self.exact_bounds.resize(self.standings.len(), None);
        let exact =
            self.exact_bounds[group].get_or_insert_with(|| number_at(start, &self.log.entries));
        compare_exactly((number, position), (exact, bound.position), self.is_descending)
    }

    /// Leaves the winners so far, by group.
    #[inline(never)]
    fn thin_out(&mut self) {
        self.sort_by_group();
        let Contest { log, spare, limit, is_descending, .. } = self;
        let compare = |a: &Entrant, b: &Entrant| {
            a.score
                .compare(b.score)
                .unwrap_or_else(|| a.compare_exactly(b, &log.entries, *is_descending))
        };
        let mut start = 0;
        for Standing { bound, count, .. } in &mut self.standings {
            let entrants = &mut spare.entrants[std::mem::replace(&mut start, *count)..*count];
            if entrants.len() >= *limit {
                *bound = entrants.select_nth_unstable_by(*limit - 1, compare).1.score;
            }
            *count = entrants.len().min(*limit);
            log.entrants.extend(entrants[..*count].iter().copied());
        }
        self.drop_losing_entries();
        self.exact_bounds.clear();
        self.surplus = 0;
    }

    /// Moves the entrants to the spare log. Each group's count becomes where its entrants end.
    fn sort_by_group(&mut self) {
        let (standings, entrants, mut start) = (&mut self.standings, &self.log.entrants, 0);
        standings.iter_mut().for_each(|it| start += std::mem::replace(&mut it.count, start));
        self.spare.entrants.resize(self.spare.entrants.len().max(start), Entrant::default());
        for (index, entrant) in entrants.iter().enumerate() {
            entrants.get(index + AHEAD).inspect(|later| prefetch(&standings[later.group as usize]));
            let next = &mut standings[entrant.group as usize].count;
            self.spare.entrants[*next] = *entrant;
            *next += 1;
        }
        self.log.entrants.clear();
    }

    fn drop_losing_entries(&mut self) {
        let (Log { entrants, entries }, all) = (&mut self.log, &mut self.spare.entries);
        std::mem::swap(entries, all);
        entries.clear();
        for index in 0..entrants.len() {
            if let Some(later) = entrants.get(index + AHEAD) {
                prefetch(&all[later.start]);
                prefetch(&all[later.start + later.len as usize - 1]);
            }
            let entry = entrants[index].entry(all);
            entrants[index].start = entries.len();
            // A group's bound is its last entrant.
            self.standings[entrants[index].group as usize].start = entries.len();
            entries.put(entry);
        }
    }

    /// Gives `take` each group and its winning entries, and forgets them.
    #[inline(always)]
    pub fn finish(&mut self, mut take: impl FnMut(usize, Span)) {
        if self.log.entrants.is_empty() {
            return;
        }
        self.thin_out();
        self.spare.clear();
        let (Log { entrants, entries }, mut taken) = (&self.log, 0);
        let start_of = |index: usize| entrants.get(index).map_or(entries.len(), |it| it.start);
        for (group, Standing { count, .. }) in self.standings.iter().enumerate() {
            take(group, entries.span(start_of(taken)..start_of(taken + count)));
            taken += count;
        }
        self.clear();
    }
}
