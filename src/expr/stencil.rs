//! Reads and writes a time whose parts all have fixed places, as most are. Any other text,
//! a wrong one too, is left to the library.

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::record::{Buffer, Span};

/// The longest text.
const WIDTH: usize = 48;
/// The codes of the parts; `<` and `>` are the hours and minutes of the offset.
const CODES: &[u8; 9] = b"YmdHMSf<>";
/// The part after those.
const WEEKDAY: usize = CODES.len();
const DEFAULTS: [i32; 9] = [1970, 1, 1, 0, 0, 0, 0, 0, 0];
const MONTHS: &[[u8; 3]] = b"JanFebMarAprMayJunJulAugSepOctNovDec".as_chunks().0;
const WEEKDAYS: &[[u8; 3]] = b"MonTueWedThuFriSatSun".as_chunks().0;

/// The texts of one length that a format makes.
#[derive(Clone)]
pub struct Stencil {
    pub len: usize,
    /// For each place, the lowest byte and how many higher ones may stand there.
    lowest: [u8; WIDTH],
    leeway: [u8; WIDTH],
    /// Where each part starts, and its length.
    parts: [(u8, u8); 10],
    sign: Option<usize>,
}

impl Stencil {
    /// With so many `decimals` for `%.f` or `%f`. `None` if the format has more than digits, short names and plain marks.
    pub fn new(format: &[u8], decimals: usize) -> Option<Self> {
        let fraction = if decimals == 0 { "" } else { ".%f" };
        let longhand = [
            ("%F", "%Y-%m-%d"),
            ("%T", "%H:%M:%S"),
            ("%R", "%H:%M"),
            ("%.f", fraction),
            ("%z", "+%<%>"),
            ("%:::z", "+%<:%>"),
        ];
        // What follows a fraction must not pass for more of it.
        let (bare, pointed) = (format.split_once_str("%f"), format.split_once_str("%.f"));
        let after = bare.or(pointed).map_or(&b""[..], |(_, after)| after);
        let ends_fraction = matches!(after, b"" | b"Z" | b"%z" | b"%:::z" | [b' ', ..]);
        // `+` is about to mean the offset's sign, and digits after an offset pass for its seconds.
        let clashes = ["%%", "+", "z%", "z:"].iter().any(|clash| format.contains_str(clash));
        (ends_fraction && !clashes && (bare.is_none() || decimals > 0)).then_some(())?;
        let format = longhand.iter().fold(format.to_vec(), |it, (old, new)| it.replace(old, new));

        let (lowest, leeway) = ([0; WIDTH], [u8::MAX; WIDTH]);
        let mut stencil = Stencil { len: 0, lowest, leeway, parts: [(0, 0); 10], sign: None };
        let mut rest = &format[..];
        while let Some(&byte) = rest.split_off_first() {
            let (count, lowest, leeway) = match byte {
                b'%' => {
                    let code = *rest.split_off_first()?;
                    let (index, count) = match code {
                        b'Y' => (0, 4),
                        b'y' => (0, 2),
                        b'b' => (1, 3),
                        b'a' => (WEEKDAY, 3),
                        b'f' => (CODES.find_byte(code)?, decimals),
                        _ => (CODES.find_byte(code)?, 2),
                    };
                    let part = (stencil.len as u8, count as u8);
                    (std::mem::replace(&mut stencil.parts[index], part).1 == 0).then_some(())?;
                    if b"ab".contains(&code) { (count, 0, u8::MAX) } else { (count, b'0', 9) }
                }
                b'+' => {
                    stencil.sign = Some(stencil.len);
                    (1, b'+', b'-' - b'+')
                }
                b'0'..=b'9' => return None,
                _ => (1, byte, 0),
            };
            let places = stencil.len..stencil.len + count;
            stencil.lowest.get_mut(places.clone())?.fill(lowest);
            stencil.leeway[places].fill(leeway);
            stencil.len += count;
        }
        Some(stencil)
    }

    /// Writes a whole second, in UTC. `None` for a year before 0, or one of two digits.
    #[inline]
    pub fn write(&self, second: i64, out: &mut Buffer) -> Option<()> {
        let time = Offset::UTC.to_datetime(Timestamp::from_second(second).ok()?);
        let year = u16::try_from(time.year()).ok()?;
        let others = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
        let text = &mut out.room(WIDTH)[..WIDTH];
        text.copy_from_slice(&self.lowest);
        let mut put_pair = |at: u8, value: u8| {
            text[at.into()..][..2].copy_from_slice(&[b'0' + value / 10, b'0' + value % 10]);
        };
        match self.parts[0] {
            (_, 0) => {}
            (_, 2) => return None,
            (start, _) => {
                put_pair(start, (year / 100) as u8);
                put_pair(start + 2, (year % 100) as u8);
            }
        }
        for (&(start, count), value) in self.parts[1..].iter().zip(others) {
            if count == 2 {
                put_pair(start, value as u8);
            }
        }
        if let (start, 3) = self.parts[1] {
            text[start.into()..][..3].copy_from_slice(&MONTHS[time.month() as usize - 1]);
        }
        if let (start, 3) = self.parts[WEEKDAY] {
            let index = time.weekday().to_monday_zero_offset() as usize;
            text[start.into()..][..3].copy_from_slice(&WEEKDAYS[index]);
        }
        out.advance(self.len);
        Some(())
    }

    /// For a text of its length.
    #[inline(always)]
    pub fn read(&self, text: Span) -> Option<Timestamp> {
        let (mut values, mut fits) = (text.head::<WIDTH>(), true);
        for ((value, lowest), leeway) in values.iter_mut().zip(self.lowest).zip(self.leeway) {
            *value = value.wrapping_sub(lowest);
            fits &= *value <= leeway;
        }
        // A weekday must be checked against the date.
        (fits && self.parts[WEEKDAY].1 == 0).then_some(())?;
        let part = |index: usize| match self.parts[index] {
            (_, 0) => DEFAULTS[index],
            (start, count) => {
                let digits = values[start.into()..][..count.into()].iter();
                digits.fold(0, |value, &digit| 10 * value + i32::from(digit))
            }
        };
        let month = match self.parts[1] {
            (start, 3) => {
                1 + MONTHS.iter().position(|it| values[start.into()..].starts_with(it))? as i8
            }
            _ => part(1) as i8,
        };
        let [day, hour, minute, second] = [2, 3, 4, 5].map(|index| part(index) as i8);
        let nanosecond = part(6) * 10i32.pow(9 - u32::from(self.parts[6].1));
        let year = match (part(0) as i16, self.parts[0].1) {
            (short @ ..69, 2) => 2000 + short,
            (short, 2) => 1900 + short,
            (year, _) => year,
        };
        let time = DateTime::new(year, month, day, hour, minute, second, nanosecond);
        let offset = match self.sign.map(|at| 1 - i32::from(values[at])) {
            None => Offset::UTC,
            Some(sign) if sign == 0 || part(8) > 59 => return None,
            Some(sign) => Offset::from_seconds(sign * (3600 * part(7) + 60 * part(8))).ok()?,
        };
        offset.to_timestamp(time.ok()?).ok()
    }
}
