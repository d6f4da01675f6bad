//! Reads a field of many rows as numbers, a stride at a time.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::digits::ZEROS;
use super::number_text::{aligned, non_digits, parse_any, parse_word, value_of};
use super::number_vector::{Digits, find_digits};
use super::{
    Faults, Heads, Number, NumberColumn, Problem, Row, Rows, STRIDE, Span, Spans, Strip, excerpt,
    for_set_bits, lanes_for, notices, number_pair, set_bits, zero_bits,
};

/// Parses in place: each word becomes the units, and its length the scale, or else `u32::MAX`.
/// True if all were parsed.
#[inline(always)]
fn parse_heads(words: &mut [u64], lens: &mut [u32]) -> bool {
    let mut all = 0;
    for (word, len) in words.iter_mut().zip(lens) {
        let (units, scale, is_valid) = parse_word(*word, (*len).into());
        (*word, *len) = (units as u64, scale as u32 | u32::from(!is_valid).wrapping_neg());
        all |= *len;
    }
    all != u32::MAX
}

/// Like `parse_heads`, for short texts that are all plain digits. That takes a third of the steps.
#[inline(always)]
fn parse_integers(words: &mut [u64], lens: &mut [u32]) -> bool {
    let mut others = 0;
    for (&word, &len) in words.iter().zip(&*lens) {
        others |=
            non_digits(aligned(word ^ ZEROS, len.into())) | u64::from(len.wrapping_sub(1) / 8);
    }
    if others == 0 {
        for (word, len) in words.iter_mut().zip(lens) {
            (*word, *len) = (value_of(aligned(*word ^ ZEROS, (*len).into())), 0);
        }
    }
    others == 0
}

/// Fills `heads` as `parse_heads` leaves them, but parses none if many are long. Compiled once,
/// apart from its callers, whose loops would otherwise keep it off the vectors.
#[inline(never)]
pub(super) fn parse_gathered(count: usize, heads: &mut Heads<1>) -> bool {
    let lanes = lanes_for(count);
    let (words, lens) = (&mut heads.words[0][..lanes], &mut heads.lens[..lanes]);
    // The lanes past the end must not speak for the rest.
    words[count..].fill(ZEROS);
    lens[count..].fill(1);
    dispatch!(Level::new(), _simd => {
        if lens.iter().map(|&len| u32::from(len > 8)).sum::<u32>() as usize > count / 4 {
            lens.fill(u32::MAX);
            return false;
        }
        parse_integers(words, lens) || parse_heads(words, lens)
    })
}

pub(super) fn parse_batch(texts: Strip, count: usize, heads: &mut Heads<1>) -> bool {
    texts.gather(0..count, heads);
    parse_gathered(count, heads)
}

/// Turns the texts that are empty or one of the short `spellings` into "0". Gives their steps, as bits.
#[inline(never)]
fn blank_out(spellings: &[(u64, u32)], Heads { words: [words], lens }: &mut Heads<1>) -> u128 {
    dispatch!(Level::new(), simd => {
        let mut flags = lens.map(|len| u8::from(len == 0));
        for &(spelling, len) in spellings {
            let mask = u64::MAX >> (64 - 8 * len);
            for ((flag, word), its) in flags.iter_mut().zip(&*words).zip(&*lens) {
                *flag |= u8::from((word & mask == spelling) & (*its == len));
            }
        }
        let found = !zero_bits(simd, &flags);
        if found != 0 {
            for ((flag, word), len) in flags.iter().zip(words).zip(lens) {
                (*word, *len) = if *flag == 0 { (*word, *len) } else { (ZEROS, 1) };
            }
        }
        found
    })
}

/// Has another try at those of the last `count` numbers of `column` whose scale `parse_batch` left as
/// `u32::MAX`. Gives the steps, as bits, of those that are still unread.
#[inline(never)]
fn parse_others(
    texts: Strip,
    count: usize,
    scales: &[u32; STRIDE],
    column: &mut impl NumberColumn,
) -> u128 {
    let (start, text_at) = (column.len() - count, texts.by_index());
    let mut found = [Digits::default(); STRIDE];
    dispatch!(Level::new(), simd => {
        // Long numbers come too irregularly to branch on.
        let are_read = scales.map(|scale| u8::from(scale != u32::MAX));
        let others = zero_bits(simd, &are_read) & (u128::MAX >> (STRIDE - count));
        let mut unread = 0;
        for_set_bits(others, #[inline(always)] |step| match find_digits(simd, text_at(step)) {
            Some(digits) => found[step] = digits,
            None => unread |= 1 << step,
        });
        for_set_bits(others & !unread, #[inline(always)] |step| {
            let (index, wide) = (start + step, found[step].value(simd));
            match wide.as_small() {
                Some(small) => column.replace(index, Some(small.into())),
                None if wide.scale >= 0 => column.replace(index, Some(Number::Wide(wide))),
                None => column.replace(index, Some(wide.into())),
            }
        });
        unread
    })
}

/// Turns each scale that `parse_batch` left into a rank, where it is 0.
#[inline(always)]
fn rank_words(Heads { words: [words], lens: scales }: &mut Heads<1>, rank_of: impl Fn(i64) -> u32) {
    for (&units, scale) in words.iter().zip(scales) {
        *scale = rank_of(units as i64) | u32::from(*scale != 0).wrapping_neg();
    }
}

/// Reads fields as numbers, knowing the spellings of "missing".
#[derive(Clone, Default)]
pub struct NumberReader {
    missing: Vec<Vec<u8>>,
    /// Those that fit in a word, with their lengths.
    short: Vec<(u64, u32)>,
    /// Those such as `-999`, which programs also write as `-999.0`.
    sentinels: Vec<Number>,
}

impl NumberReader {
    pub fn new(missing: &[String]) -> Self {
        NumberReader::of(missing.iter().map(|text| text.trim().into()).collect())
    }

    fn of(missing: Vec<Vec<u8>>) -> Self {
        let sentinels = missing.iter().filter_map(|text| parse_any(text).ok()).collect();
        let short = missing.iter().filter(|text| (1..=8).contains(&text.len()));
        let short = short.map(|text| (Span::from(&text[..]).word(), text.len() as u32)).collect();
        NumberReader { missing, short, sentinels }
    }

    pub fn spellings(&self) -> &[Vec<u8>] {
        &self.missing
    }

    pub fn has_sentinels(&self) -> bool {
        !self.sentinels.is_empty()
    }

    /// A reader to which these `numbers` are not missing, if any is to this one.
    pub fn admitting(&self, numbers: &[Number]) -> Option<Self> {
        let is_kept = |text: &&Vec<u8>| !parse_any(text).is_ok_and(|it| numbers.contains(&it));
        let kept = Vec::from_iter(self.missing.iter().filter(is_kept).cloned());
        (kept.len() < self.missing.len()).then(|| NumberReader::of(kept))
    }

    pub fn is_missing(&self, text: &[u8]) -> bool {
        let text = text.trim_ascii();
        text.is_empty()
            || self.missing.iter().any(|spelling| spelling == text)
            || self.sentinels.iter().any(|it| parse_any(text).is_ok_and(|number| number == *it))
    }

    /// Gives a notice if some row spells as missing a `field` that is used as text.
    pub fn notice_in_texts(&self, rows: &Rows, field: usize, effect: &str) {
        if self.missing.is_empty() {
            return;
        }
        let mut texts = rows.strip(rows.list(), field, field + 1).iter().map(Span::bytes);
        if let Some(text) = texts.find(|text| self.missing.iter().any(|it| it == text)) {
            let (text, cure) = (excerpt(text), format!("--where '${} != \"\"'", field + 1));
            notices::add(format!(
                "--missing is for numbers, so {text} {effect}: to drop such records, give it to mr-map with {cure}"
            ));
        }
    }

    /// Sets each of `ranks` by `rank_of`, where that row's field is a plain whole number, and else
    /// to `u32::MAX`. `rank_of` runs on vectors if it has no branches.
    #[inline(always)]
    pub fn rank_integers(
        &self,
        rows: &Rows,
        field: usize,
        ranks: &mut [u32],
        rank_of: impl Fn(i64) -> u32 + Copy,
    ) {
        if self.has_sentinels() {
            return ranks.fill(u32::MAX);
        }
        let (level, mut heads) = (Level::new(), Heads::default());
        for (batch, ranks) in rows.list().chunks(STRIDE).zip(ranks.chunks_mut(STRIDE)) {
            parse_batch(rows.strip(batch, field, field + 1), batch.len(), &mut heads);
            dispatch!(level, _simd => rank_words(&mut heads, rank_of));
            ranks.copy_from_slice(&heads.lens[..ranks.len()]);
        }
    }

    /// Fills `column` with a value for each row in `list`. A bad one is noted, and counts as missing.
    pub fn read_rows(
        &self,
        rows: &Rows,
        list: &[Row],
        field: usize,
        column: &mut impl NumberColumn,
        faults: &mut Faults,
    ) {
        column.clear();
        let mut heads = Heads::default();
        for batch in list.chunks(STRIDE) {
            let (texts, start) = (rows.strip(batch, field, field + 1), column.len());
            let are_read = self.read_stride(texts, 0..batch.len(), &mut heads, column);
            let unread =
                if are_read { 0 } else { parse_others(texts, batch.len(), &heads.lens, column) };
            for step in set_bits(unread) {
                let number = self.read_noting(texts.get(step), batch[step], Some(field), faults);
                column.replace(start + step, number);
            }
        }
        self.sentinels.iter().for_each(|sentinel| column.blank_out(sentinel));
    }

    /// Like `read_rows`, for a text that was computed from each row.
    pub fn read_texts<'a>(
        &self,
        texts: impl Spans<'a>,
        list: &[Row],
        column: &mut impl NumberColumn,
        faults: &mut Faults,
    ) {
        column.clear();
        let mut heads = Heads::default();
        for start in (0..list.len()).step_by(STRIDE) {
            let indices = start..list.len().min(start + STRIDE);
            self.read_stride(texts, indices.clone(), &mut heads, column);
            for (index, _) in indices.zip(heads.lens).filter(|&(_, scale)| scale == u32::MAX) {
                column
                    .replace(index, self.read_noting(texts.get(index), list[index], None, faults));
            }
        }
        self.sentinels.iter().for_each(|sentinel| column.blank_out(sentinel));
    }

    /// Adds a value for each of these texts. True if all were read; the length of any that was not
    /// is left as `u32::MAX`.
    #[inline(always)]
    fn read_stride<'a>(
        &self,
        texts: impl Spans<'a>,
        indices: Range<usize>,
        heads: &mut Heads<1>,
        column: &mut impl NumberColumn,
    ) -> bool {
        texts.gather(indices.clone(), heads);
        self.read_gathered(
            indices.len(),
            heads,
            &|both| texts.gather(indices.clone(), both),
            column,
        )
    }

    fn read_gathered(
        &self,
        count: usize,
        heads: &mut Heads<1>,
        gather_pairs: &dyn Fn(&mut Heads<2>),
        column: &mut impl NumberColumn,
    ) -> bool {
        let length_bits = heads.lens[..count].iter().fold(0, |all, len| all | len.wrapping_sub(1));
        let (has_empty, has_long) = (length_bits == u32::MAX, length_bits >= 8);
        let missing = match has_empty || !self.short.is_empty() {
            true => blank_out(&self.short, heads) & u128::MAX >> (STRIDE - count),
            false => 0,
        };
        let are_parsed = if has_long && number_pair::are_worthwhile(&heads.lens[..count]) {
            let mut pairs = Heads::default();
            gather_pairs(&mut pairs);
            number_pair::parse(count, &pairs, heads);
            set_bits(missing).for_each(|step| heads.lens[step] = 0);
            heads.lens[..count].iter().fold(0, |all, scale| all | scale) != u32::MAX
        } else {
            parse_gathered(count, heads)
        };
        let (start, Heads { words: [words], lens }) = (column.len(), heads);
        column.extend_small(&words[..count], &lens[..count]);
        for step in set_bits(missing) {
            column.replace(start + step, None);
            lens[step] = 0;
        }
        are_parsed
    }

    /// Reads `text`, from `field` if it is one. A bad number is noted, and counts as missing.
    #[inline(never)]
    fn read_noting(
        &self,
        text: Span,
        row: Row,
        field: Option<usize>,
        faults: &mut Faults,
    ) -> Option<Number> {
        if self.is_missing(text.bytes()) {
            return None;
        }
        let note = |_| faults.add(row, field, Problem::NotANumber(text.bytes().to_vec()));
        Number::parse(text).map_err(note).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_are_read_as_single_numbers_are() {
        let mut random = fastrand::Rng::with_seed(4);
        for longest in (2..44).cycle().take(200) {
            let (mut rows, mut column) = (Rows::default(), Vec::new());
            for _ in 0..random.usize(1..300) {
                let (len, zeros) = (random.usize(..longest), random.usize(..longest / 2));
                let digit = |at| if at < zeros { b'0' } else { random.u8(b'0'..=b'9') };
                let mut text: Vec<u8> = (0..len).map(digit).collect();
                for (byte, reach) in
                    [(b'.', 30), (b'-', 3), (b'e', 60), (b'.', 200), (b' ', 90), (b'-', 99)]
                {
                    text.get_mut(random.usize(..reach)).into_iter().for_each(|place| *place = byte);
                }
                rows.text.put_then(text[..].into(), b'\n');
            }
            rows.index(b'\t');
            let faults = &mut Faults::default();
            let missing = &["1".into(), "-".into(), "0.".into()][..longest % 4];
            let reader = NumberReader::new(&missing[missing.len().min(longest % 3)..]);
            reader.read_rows(&rows, rows.list(), 0, &mut column, faults);
            for (row, number) in rows.iter().zip(&column) {
                let text = rows.line(row).bytes();
                let expected = parse_any(text).ok().filter(|_| !reader.is_missing(text));
                assert_eq!(number.as_ref().map(Number::to_string), expected.map(|x| x.to_string()));
            }
        }
    }
}
