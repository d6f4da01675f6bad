//! Sort keys. Each record's keys are encoded once, into bytes that compare as the keys should.
//! No encoding is a prefix of another, so keys can follow one another, and inverting the bytes
//! reverses the order.

mod numeric;
mod spec;
mod stride;
mod units;
mod version;

pub use numeric::{encode_number, encode_numeric};
pub use spec::{KeyDef, KeyFlags};

use super::{
    Buffer, Faults, Number, NumberReader, Problem, Row, Rows, Span, excerpt, has_foreign_numeral,
    is_ledger_negative, is_number, is_placeholder, notices, without_multiple,
};

/// How the text of a key is read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Text,
    Numeric,
    General,
    Human,
    Version,
}

/// One end of a key: a field, and a count of bytes into it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Bound {
    field: usize,
    /// At the end of a key, 0 means the end of the field.
    bytes: usize,
    skips_blanks: bool,
}

/// A resolved `-k` option, with GNU sort's meaning.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    start: Bound,
    /// `None` is the end of the line.
    end: Option<Bound>,
    kind: Kind,
    folds_case: bool,
    is_reversed: bool,
    /// Written as `FIELD:FLAGS`, which need not repeat GNU sort's misreadings.
    is_strict: bool,
}

fn blank_count(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte == b' ' || byte == b'\t').count()
}

impl Key {
    /// The field in which the key starts, from 0.
    pub fn first_field(&self) -> usize {
        self.start.field
    }

    fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Numeric | Kind::General | Kind::Human)
    }

    fn is_strict_number(&self) -> bool {
        self.is_strict && self.is_number()
    }

    /// What a numeric key would overlook in this text.
    fn misreading(&self, text: &[u8]) -> Option<Problem> {
        let leaves_unit = match self.kind {
            Kind::Human => numeric::leaves_unit(text),
            kind if numeric::leaves_digits(text, kind == Kind::General)
                || is_ledger_negative(text)
                || has_foreign_numeral(text) =>
            {
                return Some(Problem::NotANumber(text.to_vec()));
            }
            Kind::Numeric if matches!(text, b"Inf" | b"-Inf" | b"inf" | b"-inf") => {
                let why = format!("{} would count as 0 (FIELD:g reads it)", excerpt(text));
                return Some(Problem::Other(why));
            }
            _ => without_multiple(text).is_some_and(is_number),
        };
        const CURE: &str = "FIELD:h reads sizes written as 2K or 1.5GB, and -k 2,2n a number alone";
        leaves_unit.then(|| Problem::Other(format!("{} has a unit ({CURE})", excerpt(text))))
    }

    /// The key's text. As in GNU sort, a field that is absent is empty.
    #[inline(always)]
    pub fn text<'a>(&self, rows: &'a Rows, row: Row) -> Span<'a> {
        let Bound { field, bytes: 0, skips_blanks: false } = self.start else {
            return self.text_within_fields(rows, row);
        };
        let end = match self.end {
            None => row.width(),
            Some(Bound { field, bytes: 0, .. }) => row.width().min(field + 1),
            Some(_) => return self.text_within_fields(rows, row),
        };
        if field < end { rows.fields(row, field, end) } else { Span::default() }
    }

    fn text_within_fields<'a>(&self, rows: &'a Rows, row: Row) -> Span<'a> {
        let line = rows.line(row);
        let field_start =
            |field: usize| rows.offset(row, field.min(row.width())) - rows.offset(row, 0);
        // Blanks and byte counts may run on past the field's end, as they do in GNU sort.
        let locate = |bound: Bound| {
            let start = field_start(bound.field).min(line.len());
            let blanks = if bound.skips_blanks { blank_count(&line.bytes()[start..]) } else { 0 };
            (start + blanks).saturating_add(bound.bytes).min(line.len())
        };
        let start = locate(self.start);
        let end = match self.end {
            None => line.len(),
            Some(Bound { field, bytes: 0, .. }) => field_start(field + 1) - 1,
            Some(bound) => locate(bound),
        };
        line.slice(start..end.max(start))
    }

    #[inline(always)]
    fn encode(&self, text: Span, coding: &mut Coding, out: &mut Buffer) {
        if let Some(code) = coding.missing
            && self.is_number()
            && coding.lacks_number(text.bytes())
        {
            return out.push(code);
        }
        let folded = &mut coding.folded;
        let text = if self.folds_case {
            folded.clear();
            folded.put(text);
            folded.make_ascii_uppercase();
            folded.whole()
        } else {
            text
        };
        let start = out.len();
        match self.kind {
            Kind::Text => encode_text(text, out),
            Kind::Numeric => numeric::encode_numeric(text, out),
            Kind::General => numeric::encode_general(text, out),
            Kind::Human => numeric::encode_human(text.bytes(), out),
            Kind::Version => version::encode(text.bytes(), out),
        }
        if self.is_reversed {
            invert_from(start, out);
        }
    }
}

/// What all the keys of an encoder share.
#[derive(Clone)]
struct Coding {
    folded: Buffer,
    reader: NumberReader,
    /// The byte that puts a missing number last. Without `--missing`, none is: GNU sort has none.
    missing: Option<u8>,
    separator: u8,
}

impl Coding {
    /// A key may run on past its number, and past the number's field.
    fn lacks_number(&self, key: &[u8]) -> bool {
        let is_in_numbers =
            b" .+-".contains(&self.separator) || self.separator.is_ascii_alphanumeric();
        let end = memchr::memchr(self.separator, key).filter(|_| !is_in_numbers);
        let field = key[..end.unwrap_or(key.len())].trim_ascii_start();
        let word = &field[..memchr::memchr2(b' ', b'\t', field).unwrap_or(field.len())];
        self.reader.is_missing(field) || (word.len() < field.len() && self.reader.is_missing(word))
    }
}

/// Encodes the keys of rows.
#[derive(Clone)]
pub struct KeyEncoder {
    keys: Vec<Key>,
    coding: Coding,
    /// For each key.
    codes: Vec<stride::Codes>,
    numbers: Vec<Option<Number>>,
    has_met_placeholder: bool,
    units: units::UnitWatch,
    /// A strict key has lately met something other than a plain number.
    may_have_misread: bool,
}

impl KeyEncoder {
    pub fn new(keys: Vec<Key>, reader: &NumberReader, separator: u8) -> Self {
        let missing = (!reader.spellings().is_empty()).then_some(u8::MAX);
        let coding =
            Coding { folded: Buffer::default(), reader: reader.clone(), missing, separator };
        let (codes, numbers, has_met_placeholder, units, may_have_misread) = Default::default();
        KeyEncoder { keys, coding, codes, numbers, has_met_placeholder, units, may_have_misread }
    }

    /// The same keys, each in the opposite direction.
    pub fn reversed(mut self) -> Self {
        self.keys.iter_mut().for_each(|key| key.is_reversed ^= true);
        self.coding.missing = self.coding.missing.map(|code| !code);
        self
    }

    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// To follow the strides of `rows`. Drops, as bad records, those in which a strict key reads
    /// `50,000` as 50, `$30` as 0, or `2 GB` as 2. True if there were any.
    pub fn refuse_misread(&mut self, rows: &mut Rows, faults: &mut Faults) -> bool {
        self.find_misread(rows, faults) && rows.drop_faulty(faults)
    }

    /// Like `refuse_misread`, and only notes them. False if it had no cause to look.
    pub fn find_misread(&mut self, rows: &Rows, faults: &mut Faults) -> bool {
        if !std::mem::take(&mut self.may_have_misread) {
            return false;
        }
        for key in self.keys.iter().filter(|key| key.is_strict_number()) {
            let texts = rows.iter().map(|row| (row, key.text(rows, row)));
            // One odd value brings the whole block here.
            let is_plain = |text: Span| key.kind != Kind::Human && Number::parse(text).is_ok();
            let odd = Vec::from_iter(texts.filter(|&(_, text)| !is_plain(text)));
            if key.kind != Kind::Human {
                self.units.see(key.start.field, odd.iter().map(|(_, text)| text.bytes()));
            }
            for (row, text) in odd.into_iter().map(|(row, text)| (row, text.bytes())) {
                if self.coding.reader.is_missing(text) {
                    continue;
                } else if let Some(problem) = key.misreading(text) {
                    faults.add(row, Some(key.start.field), problem);
                } else if key.kind == Kind::Numeric
                    && !self.has_met_placeholder
                    && is_placeholder(text)
                {
                    self.has_met_placeholder = true;
                    let text = excerpt(text);
                    notices::add(format!(
                        "{text} was sorted as 0; name it with --missing to put it last"
                    ));
                }
            }
        }
        true
    }

    /// Fails if `refuse_misread`, here or in a clone, has met unlike units in one key.
    pub fn require_like_units(&self) -> anyhow::Result<()> {
        self.units.verdict()
    }

    #[inline(always)]
    pub fn encode(&mut self, rows: &Rows, row: Row, out: &mut Buffer) {
        self.encode_texts(
            #[inline(always)]
            |_, key| key.text(rows, row),
            out,
        );
    }

    /// Like `encode`, where `text` gives the text for each key and its index.
    #[inline(always)]
    pub fn encode_texts<'a>(&mut self, text: impl Fn(usize, &Key) -> Span<'a>, out: &mut Buffer) {
        for (index, key) in self.keys.iter().enumerate() {
            key.encode(text(index, key), &mut self.coding, out);
        }
    }
}

/// Reverses the order of the key that was written from `start` on.
#[inline(always)]
pub fn invert_from(start: usize, out: &mut Buffer) {
    let len = out.len() - start;
    out.truncate(start);
    // Whole words, running on into the slack.
    for word in &mut out.room(len).as_chunks_mut::<8>().0[..len.div_ceil(8)] {
        *word = (!u64::from_ne_bytes(*word)).to_ne_bytes();
    }
    out.advance(len);
}

/// Encodes bytes for ordering as bytes: they end in 0, so 0 and 1 are written as two bytes.
#[inline(always)]
pub fn encode_text(text: Span, out: &mut Buffer) {
    const ONES: u128 = u128::from_le_bytes([1; 16]);
    let is_plain = if text.len() <= 16 {
        let head = u128::from_le_bytes(text.head());
        let low_bytes = head.wrapping_sub(2 * ONES) & !head & (0x80 * ONES);
        low_bytes.trailing_zeros() as usize / 8 >= text.len()
    } else {
        memchr::memchr2(0, 1, text.bytes()).is_none()
    };
    if is_plain {
        return out.put_then(text, 0);
    }
    for &byte in text.bytes() {
        if byte <= 1 { out.append(&[1, byte + 1]) } else { out.push(byte) }
    }
    out.push(0);
}
