//! Hadoop's FieldSelectionMapReduce.

use std::ops::{Range, RangeInclusive};

use anyhow::{Context, Result};
use memchr::memchr_iter;
use regex::Regex;

use super::{Class, Classes, Properties};

/// A `KEYS:VALUES` list of fields, counted from 0.
#[derive(Clone, Debug)]
pub struct FieldSelection {
    keys: Vec<RangeInclusive<u16>>,
    values: Vec<RangeInclusive<u16>>,
    /// The `N-` of the values, which comes last wherever it was written.
    values_from: Option<u16>,
    /// Joins as text, but splits as a pattern.
    pub separator: String,
    pattern: Regex,
}

impl FieldSelection {
    /// `phase` is `map` or `reduce`.
    pub(super) fn new(phase: &str, properties: &Properties) -> Result<Self> {
        let name = format!("mapreduce.fieldsel.{phase}.output.key.value.fields.spec");
        let spec = properties.get(&name)?.unwrap_or_default();
        let separator = properties.separator("mapreduce.fieldsel.data.field.separator")?;
        Self::parse(&spec, separator).with_context(|| format!("cannot use {name}={spec}"))
    }

    fn parse(spec: &str, separator: String) -> Result<Self> {
        let mut lists = spec.split(':');
        let (keys, _) = parse_list(lists.next().unwrap_or_default())?;
        let (values, values_from) = parse_list(lists.next().unwrap_or_default())?;
        let pattern = Regex::new(&separator)?;
        Ok(Self { keys, values, values_from, separator, pattern })
    }

    /// What a reducer emits: a side that lists no field is null.
    pub fn reduced_classes(&self) -> Classes {
        let class = |is_null| if is_null { Class::NULL } else { Class::TEXT };
        Classes {
            key: class(self.keys.is_empty()),
            value: class(self.values.is_empty() && self.values_from.is_none()),
        }
    }

    /// For one thread.
    pub fn selector(&self) -> Selector {
        let is_plain =
            self.separator.len() == 1 && regex::escape(&self.separator) == self.separator;
        Selector {
            selection: self.clone(),
            byte: self.separator.bytes().next().filter(|_| is_plain),
            fields: Vec::new(),
            sides: Default::default(),
        }
    }
}

pub struct Selector {
    selection: FieldSelection,
    /// The separator, where it needs no pattern.
    byte: Option<u8>,
    fields: Vec<Range<usize>>,
    sides: [String; 2],
}

impl Selector {
    /// As Java does, which drops empty fields at the end, and one before an empty match at the start.
    fn split(&mut self, record: &str) {
        let (fields, mut start) = (&mut self.fields, 0);
        fields.clear();
        let mut cut = |separator: Range<usize>| {
            fields.extend((separator.end > 0).then_some(start..separator.start));
            start = separator.end;
        };
        match self.byte {
            Some(byte) => memchr_iter(byte, record.as_bytes()).for_each(|at| cut(at..at + 1)),
            None => self.selection.pattern.find_iter(record).for_each(|found| cut(found.range())),
        }
        fields.push(start..record.len());
        while !record.is_empty() && fields.pop_if(|field| field.start == field.end).is_some() {}
    }

    /// The new key and value; `None` for a side that lists no field. A mapper passes the line, or
    /// with other input formats key and value glued together; a reducer, key, separator and value.
    pub fn select(&mut self, record: &str) -> (Option<&str>, Option<&str>) {
        self.split(record);
        let Selector { selection, fields, sides: [key, value], .. } = self;
        let join = |text: &mut String, listed: &[RangeInclusive<u16>], from: Option<u16>| {
            let named = listed.iter().cloned().flatten();
            let named = named.map(|index| fields.get(usize::from(index)).unwrap_or(&(0..0)));
            text.clear();
            for field in named.chain(fields.iter().skip(from.map_or(usize::MAX, usize::from))) {
                text.extend([&record[field.clone()], &selection.separator]);
            }
            // Hadoop takes one character off, however long the separator is.
            text.pop();
            from.is_some() || !listed.is_empty()
        };
        (
            join(key, &selection.keys, None).then_some(key),
            join(value, &selection.values, selection.values_from).then_some(value),
        )
    }
}

fn parse_list(list: &str) -> Result<(Vec<RangeInclusive<u16>>, Option<u16>)> {
    let (mut ranges, mut from) = (Vec::new(), None);
    for item in list.split(',').filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let first = if first.is_empty() { 0 } else { first.parse()? };
        if last.is_empty() {
            from = Some(first);
        } else {
            ranges.push(first..=last.parse()?);
        }
    }
    ranges.retain(|range| !range.is_empty());
    Ok((ranges, from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selection() {
        for (spec, separator, record, key, value) in [
            ("2,0:3-,-1", ",", "a,b,c,d,e,,", Some("c,a"), Some("a,b,d,e")),
            ("1-2,7", ",", "a,b,c", Some("b,c,"), None),
            ("0-:", ",", "a,b", None, None),
            (":5-", ",", "a,b", None, Some("")),
            ("1:0", ".", "a.b", Some(""), Some("")),
            ("0:1", "|", "ab", Some("a"), Some("b")),
            ("0:1", "::", "a::b", Some("a:"), Some("b:")),
        ] {
            let mut selector = FieldSelection::parse(spec, separator.into()).unwrap().selector();
            assert_eq!(selector.select(record), (key, value), "{spec}");
        }
        assert!(FieldSelection::parse("a:1", ",".into()).is_err());
    }
}
