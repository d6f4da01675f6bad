//! Dates to seconds since the epoch, and back. An error is the phrase for the bad record.

use bstr::ByteSlice;
use itertools::Itertools;
use jiff::civil::{DateTime, Weekday, date};
use jiff::fmt::StdIoWrite;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::arithmetic::Unary;
use super::digit_runs::{DigitRun, digit_runs, require_zeros};
use super::memo::{Memo, Short};
use super::slips;
use super::stencil::Stencil;
use crate::record::{Buffer, Number, POWERS_OF_TEN, Span, Wide, excerpt};

const NANOSECONDS: i64 = 1_000_000_000;
/// A moment in which every part of the date takes its full width.
const SAMPLE: Moment = Moment::new(1_700_000_000, 123_456_789);
const YEAR_101: Moment = Moment::from_secs(-58_979_923_200);
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// Since the epoch. The library's own ends before 9999-12-31, which tables use for "never".
type Moment = SignedDuration;

pub fn check_for_writing(format: &[u8]) -> Result<(), String> {
    slips::in_format(format).map_or(Ok(()), Err)?;
    print(SAMPLE, format, &mut Buffer::default()).map_err(|why| why.to_string())
}

pub fn check_for_reading(format: &[u8]) -> Result<(), String> {
    slips::in_format_for_reading(format).map_or(Ok(()), Err)?;
    let mut sample = Buffer::default();
    let read = print(SAMPLE, format, &mut sample)
        .and_then(|()| BrokenDownTime::parse(format, &sample[..]));
    read.map(drop).map_err(|why| why.to_string())
}

/// The byte that follows each `%` and its flags.
pub fn codes(format: &[u8]) -> impl Iterator<Item = u8> {
    let mut bytes = format.iter().copied();
    std::iter::from_fn(move || {
        bytes.find(|&byte| byte == b'%')?;
        bytes.find(|byte| !b"-_^#0123456789".contains(byte))
    })
}

fn has_fraction(format: &[u8]) -> bool {
    codes(format).any(|code| b".f".contains(&code))
}

/// A format for reading, in each spelling of its offset: as in C, `%z` takes `+0200`, `+02:00`
/// and `Z`.
#[derive(Clone)]
pub struct Reader {
    format: Vec<u8>,
    /// The one that last succeeded comes first.
    spellings: Vec<(Vec<u8>, Vec<DigitRun>)>,
    /// By the length of the text.
    stencils: Vec<Vec<Stencil>>,
    memo: Memo<Short, (i64, u8)>,
}

impl Reader {
    pub fn new(format: Vec<u8>) -> Self {
        let spelled = |offset: &str| {
            let parts = format.trim_ascii().split_str("%%");
            let parts = parts.map(|part| part.replace("%:z", "%z").replace("%z", offset));
            bstr::join("%%", parts)
        };
        let spellings = ["%z", "%:::z", "Z"].map(spelled).into_iter().dedup().collect_vec();
        let mut stencils: Vec<Vec<Stencil>> = Vec::new();
        // A format may lack a part that the library insists on, such as the minute of a second.
        for spelling in spellings.iter().filter(|spelling| is_complete(spelling)) {
            // In reading, the library takes any number of decimals.
            let widths = [("%3f", "%f"), ("%6f", "%f"), ("%.3f", "%.f"), ("%.6f", "%.f")];
            let spelling =
                widths.iter().fold(spelling.clone(), |it, (old, new)| it.replace(old, new));
            let most = if has_fraction(&spelling) { 9 } else { 0 };
            for stencil in (0..=most).filter_map(|decimals| Stencil::new(&spelling, decimals)) {
                stencils.resize(stencils.len().max(stencil.len + 1), Vec::new());
                stencils[stencil.len].push(stencil);
            }
        }
        let spellings = spellings.iter().map(|it| (it.clone(), digit_runs(it))).collect();
        Reader { format, spellings, stencils, memo: Memo::new(false) }
    }

    /// The units and scale of its seconds, if a stencil fits it or `read` was lately given it.
    #[inline(always)]
    pub fn read_quickly(&mut self, text: Span) -> Option<(i64, u8)> {
        for stencil in self.stencils.get(text.len()).into_iter().flatten() {
            if let Some(moment) = stencil.read(text) {
                return seconds(moment.as_duration()).as_small();
            }
        }
        self.memo.get(&Short::new(text)?).copied()
    }

    #[inline(never)]
    pub fn read(&mut self, text: Span) -> Result<Number, String> {
        let seconds = self.read_anew(text.bytes())?;
        self.memo.insert(|| Short::new(text).zip(seconds.wide()?.as_small()));
        Ok(seconds)
    }

    fn read_anew(&mut self, text: &[u8]) -> Result<Number, String> {
        for (index, (spelling, runs)) in self.spellings.iter().enumerate() {
            if let Ok(moment) = parse(text.trim_ascii(), spelling) {
                require_whole_year(text, moment, spelling)?;
                require_zeros(text.trim_ascii(), spelling, runs)?;
                self.spellings.swap(0, index);
                return Ok(seconds(moment).into());
            }
        }
        let is_leap_day = BrokenDownTime::parse(&self.format, text.trim_ascii())
            .is_ok_and(|time| (time.year(), time.month(), time.day()) == (None, Some(2), Some(29)));
        let cure = if is_leap_day { ", whose year is 1970: add one with concat()" } else { "" };
        let (text, format) = (excerpt(text), excerpt(&self.format));
        Err(format!("{text} is not a time in the format {format}{cure}"))
    }
}

/// The library's `%Y` takes `24` for the year 24.
fn require_whole_year(text: &[u8], moment: Moment, format: &[u8]) -> Result<(), String> {
    if moment < YEAR_101
        && let Ok(time) = BrokenDownTime::parse(format, text.trim_ascii())
        && let Some(year @ 0..100) = time.year()
        && !text.contains_str(format!("{year:04}"))
    {
        return Err(format!(
            "{} has a short year, but %Y is for four digits: use %y",
            excerpt(text)
        ));
    }
    Ok(())
}

#[inline(always)]
fn seconds(moment: Moment) -> Wide {
    let (whole, mut fraction, mut scale) = (moment.as_secs().into(), moment.subsec_nanos(), 9);
    if fraction == 0 {
        return Wide { units: whole, scale: 0 };
    }
    while fraction % 10 == 0 {
        (fraction, scale) = (fraction / 10, scale - 1);
    }
    Wide { units: whole * POWERS_OF_TEN[scale as usize] + i128::from(fraction), scale }
}

fn is_complete(format: &[u8]) -> bool {
    let mut sample = Buffer::default();
    print(SAMPLE, format, &mut sample).and_then(|()| parse(&sample, format)).is_ok()
}

/// What the format leaves out is taken from the start of 1970, or of an ISO week, in UTC.
fn parse(text: &[u8], format: &[u8]) -> Result<Moment, jiff::Error> {
    let mut time = BrokenDownTime::parse(format, text)?;
    if let Some(moment) = time.timestamp() {
        return Ok(moment.as_duration());
    }
    let weeks = [time.iso_week(), time.sunday_based_week(), time.monday_based_week()];
    if weeks == [None; 3] {
        time.set_year(time.year().or(Some(1970)))?;
        if time.day_of_year().is_none() {
            time.set_month(time.month().or(Some(1)))?;
            time.set_day(time.day().or(Some(1)))?;
        }
    } else if time.day().is_none() && time.iso_week().is_some() {
        time.set_weekday(time.weekday().or(Some(Weekday::Monday)));
    }
    if time.hour().is_none() && time.second().or(time.minute()).is_some() {
        time.set_hour(Some(0))?;
        time.set_minute(time.minute().or(Some(0)))?;
    }
    if time.iana_time_zone().is_some() {
        return Ok(time.to_zoned_datetime()?.timestamp().as_duration());
    }
    let offset = Moment::from_secs(time.offset().map_or(0, Offset::seconds).into());
    Ok(time.to_datetime()?.duration_since(EPOCH) - offset)
}

/// A format for writing.
#[derive(Clone)]
pub struct Writer {
    format: Vec<u8>,
    /// The seconds for which its text stays the same.
    grain: i64,
    /// The seconds after which it comes again, if it has no date.
    period: Option<i64>,
    /// No fraction of a second changes the text.
    is_whole: bool,
    stencil: Option<Stencil>,
    memo: Memo<i64, Short>,
}

impl Writer {
    pub fn new(format: Vec<u8>) -> Self {
        let grains = codes(&format).map(|code| match code {
            _ if b"%AaBbCDdeFGghjmnqtUuVWwxYyZz".contains(&code) => 24 * 3600,
            _ if b"HIklPp".contains(&code) => 3600,
            b'M' | b'R' => 60,
            _ => 1,
        });
        let period = codes(&format).try_fold(1, |period: i64, code| match code {
            _ if b"Aauw".contains(&code) => Some(period.max(7 * 24 * 3600)),
            _ if b"HIklPpRT".contains(&code) => Some(period.max(24 * 3600)),
            b'M' => Some(period.max(3600)),
            b'S' => Some(period.max(60)),
            _ => None,
        });
        // The library leaves zero minutes out of this offset.
        let stencil = Stencil::new(&format, 0).filter(|_| !format.contains_str("%:::z"));
        let memo = Memo::new(stencil.is_some());
        let grain = grains.min().unwrap_or(1);
        let is_whole = grain > 1 || (stencil.is_some() && !has_fraction(&format));
        Writer { grain, period, is_whole, stencil, format, memo }
    }

    pub fn writes_separators(&self) -> bool {
        let mut sample = Buffer::default();
        print(SAMPLE, &self.format, &mut sample).is_err() || sample.find_byteset("\t\n\r").is_some()
    }

    #[inline]
    pub fn write(&mut self, seconds: &Number, out: &mut Buffer) -> Result<(), String> {
        let whole = match *seconds {
            Number::Small { units, scale: 0 } => Some(units),
            Number::Small { units, scale: scale @ ..=18 } if self.is_whole => {
                Some(units.div_euclid(10i64.pow(scale.into())))
            }
            _ => None,
        };
        // Near the ends of time, one day has moments both in range and out of it.
        let range = Timestamp::MIN.as_second()..Timestamp::MAX.as_second();
        let Some(whole) = whole.filter(|it| range.contains(it)) else {
            return write(seconds, &self.format, out);
        };
        let key = self.period.map_or(whole, |it| whole.rem_euclid(it)).div_euclid(self.grain);
        if let Some(text) = self.memo.get(&key) {
            text.write(out);
            return Ok(());
        }
        let start = out.len();
        if self.stencil.as_ref().and_then(|it| it.write(key * self.grain, out)).is_none() {
            write(seconds, &self.format, out)?;
        }
        self.memo.insert(|| Some((key, Short::new(out.span(start..out.len()))?)));
        Ok(())
    }
}

fn write(seconds: &Number, format: &[u8], out: &mut Buffer) -> Result<(), String> {
    let range = DateTime::MIN.duration_since(EPOCH)..=DateTime::MAX.duration_since(EPOCH);
    let moment = moment(seconds).filter(|it| range.contains(it)).ok_or_else(|| {
        let seconds = excerpt(seconds.to_string().as_bytes());
        format!("{seconds} seconds is past the year 9999; if it is milliseconds, divide by 1000")
    })?;
    print(moment, format, out).map_err(|why| why.to_string())
}

fn moment(seconds: &Number) -> Option<Moment> {
    if let Number::Small { units, scale: 0 } = *seconds {
        return Some(Moment::from_secs(units));
    }
    let nanoseconds = Unary::Floor.apply(&(seconds * &NANOSECONDS.into())).ok()?;
    Moment::try_from_nanos_i128(nanoseconds.wide().filter(|wide| wide.scale == 0)?.units)
}

fn print(moment: Moment, format: &[u8], out: &mut Buffer) -> Result<(), jiff::Error> {
    let config = Config::new().custom(PosixCustom::new());
    let mut time = match Timestamp::from_duration(moment) {
        Ok(moment) => BrokenDownTime::from(&moment.to_zoned_datetime(TimeZone::UTC)),
        Err(_) => BrokenDownTime::from(EPOCH.checked_add(moment)?),
    };
    time.set_offset(Some(Offset::UTC));
    time.format_with_config(&config, format, &mut StdIoWrite(out))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stencils_read_what_the_library_reads() {
        let (mut random, mut quick) = (fastrand::Rng::with_seed(3), 0);
        let formats = [
            "%F",
            "%F %T",
            "%FT%T%.f%z",
            "%FT%T%.fZ",
            "%d.%m.%Y %R %z",
            "%Y%m%d%H%M%S",
            "%M:%S%.f",
            "%H %S",
            "%d",
            "%S%.f.%d",
            "%H%.f",
            "%Y %Y",
            "%Y0%m",
            "%z %F",
            "%z%F",
            "%F %z %z",
            "%F %T,%3f",
            "%T.%f %y",
            "%y%m%d %H%M%S%.6f UTC",
            "%S.%f%d",
            "%d/%b/%Y:%T %z",
            "%a %b%d",
            "%b %m",
        ];
        for format in formats.into_iter().cycle().take(3000) {
            let (mut reader, mut text) = (Reader::new(format.into()), Buffer::default());
            let second = random.i64(-62_167_219_200..253_402_200_000) >> random.u32(..9);
            let fraction = random.i32(0..1_000_000_000) / 10i32.pow(random.u32(..=9));
            let moment = Timestamp::new(second, fraction * 10i32.pow(8 - fraction.max(1).ilog10()));
            print(
                moment.unwrap().as_duration(),
                &random.choice(&reader.spellings).unwrap().0,
                &mut text,
            )
            .unwrap();
            let mut text = text.replace("+00", random.choice(["+00", "-03", "+05:30"]).unwrap());
            for _ in 0..4 {
                if let Some((units, scale)) = reader.read_quickly(text[..].into()) {
                    let expected = reader.read_anew(&text).map(|it| it.to_string());
                    assert_eq!(
                        Ok(Number::Small { units, scale }.to_string()),
                        expected,
                        "{format}"
                    );
                    quick += 1;
                }
                *random.choice(text.iter_mut()).unwrap() =
                    *random.choice(b"0123456789,-. ").unwrap();
            }
        }
        assert!(quick > 2000, "{quick}");
    }

    #[test]
    fn stencils_write_what_the_library_writes() {
        let mut random = fastrand::Rng::with_seed(4);
        let formats = [
            "%Y",
            "%F %T",
            "%FT%T%.f%z",
            "%d.%m.%Y %R",
            "%Y%m%d%H",
            "%S %:::z",
            "%H h",
            "%T.%3f",
            "%a, %d %b %y",
            "%b%a %T",
        ];
        for format in formats.into_iter().cycle().take(3000) {
            let units = random.i64(-377_705_000_000..253_402_200_000) >> random.u32(..9);
            let seconds = Number::Small { units, scale: random.choice([0, 0, 1]).unwrap() };
            let (mut found, mut expected) = (Buffer::default(), Buffer::default());
            Writer::new(format.into()).write(&seconds, &mut found).unwrap();
            write(&seconds, format.as_bytes(), &mut expected).unwrap();
            assert_eq!(found.as_bstr(), expected.as_bstr());
        }
    }
}
