//! Rules out most texts that cannot match, for less than it costs to start a search in each.

use memchr::memmem::Finder;
use regex_syntax::hir::literal::{ExtractKind, Extractor};
use regex_syntax::hir::{Hir, HirKind, Look};

use super::class::ByteSet;
use crate::expr::Texts;
use crate::record::Span;

#[derive(Clone, Debug)]
pub struct Sieve {
    /// What a matching text can start with, and end with.
    edges: Option<Box<[ByteSet; 2]>>,
    /// Up to eight bytes that a matching text starts with, and the mask for so many.
    start: (u64, u64),
    /// Every match holds it.
    literal: Option<Box<Finder<'static>>>,
}

fn edge(hir: &Hir, kind: ExtractKind) -> Option<ByteSet> {
    let found = Extractor::new().kind(kind).limit_class(128).limit_literal_len(1).extract(hir);
    // Other bytes than ASCII mean different things as characters and as bytes.
    let mut set: ByteSet = std::array::from_fn(|byte| byte >= 0x80);
    for literal in found.literals()? {
        set[usize::from(*literal.as_bytes().first()?)] = true;
    }
    Some(set)
}

/// For a pattern that is anchored at the start.
fn common_start(hir: &Hir) -> (u64, u64) {
    let found = Extractor::new().limit_literal_len(8).extract(hir);
    let common = found.longest_common_prefix().unwrap_or_default();
    let len = common.iter().take_while(|byte| byte.is_ascii()).count();
    (Span::from(&common[..len]).word(), u64::MAX.unbounded_shr(64 - 8 * len as u32))
}

fn longest_literal(hir: &Hir) -> &[u8] {
    match hir.kind() {
        HirKind::Literal(literal) => &literal.0,
        HirKind::Capture(group) => longest_literal(&group.sub),
        HirKind::Concat(parts) => {
            parts.iter().map(longest_literal).max_by_key(|text| text.len()).unwrap_or_default()
        }
        _ => &[],
    }
}

impl Sieve {
    pub fn new(source: &str) -> Self {
        let Ok(hir) = regex_syntax::ParserBuilder::new().utf8(false).build().parse(source) else {
            return Sieve { edges: None, start: (0, 0), literal: None };
        };
        let looks = hir.properties();
        let edges = [
            looks.look_set_prefix().contains(Look::Start).then_some(ExtractKind::Prefix),
            looks.look_set_suffix().contains(Look::End).then_some(ExtractKind::Suffix),
        ];
        let start = if edges[0].is_some() { common_start(&hir) } else { (0, 0) };
        let edges = edges.map(|kind| edge(&hir, kind?));
        let has_edges = edges.iter().any(Option::is_some);
        // An escape such as \xe9 is one byte in text that is not UTF-8.
        let literal = Some(longest_literal(&hir)).filter(|x| x.len() > 1 && x.is_ascii());
        Sieve {
            start,
            edges: has_edges.then(|| Box::new(edges.map(|set| set.unwrap_or([true; 256])))),
            literal: literal.filter(|_| !has_edges).map(|x| Box::new(Finder::new(x).into_owned())),
        }
    }

    /// Whether a match may lie within `text`.
    pub fn admits(&self, text: &[u8]) -> bool {
        self.literal.as_ref().is_none_or(|finder| finder.find(text).is_some())
    }

    /// Replaces `kept` with the indices of the texts that may match.
    pub fn sift(&self, texts: Texts, kept: &mut Vec<usize>) {
        if let Some([firsts, lasts]) = self.edges.as_deref() {
            let (start, mask) = self.start;
            keep(texts, kept, |_, text| {
                let ends = text.bytes().first().zip(text.bytes().last());
                ends.is_some_and(|(&a, &b)| firsts[usize::from(a)] & lasts[usize::from(b)])
                    & (u64::from_le_bytes(text.head()) & mask == start)
            });
        } else if let Some(finder) = &self.literal {
            // One search runs on through all the texts before the next occurrence.
            let (memory, mut searched) = (texts.covered(), 0..0);
            keep(texts, kept, |start, text| {
                if !searched.contains(&start) {
                    let found = finder.find(&memory[start..]).map_or(memory.len(), |at| start + at);
                    searched = start..found + 1;
                }
                searched.end - 1 + finder.needle().len() <= start + text.len()
            });
        } else {
            keep(texts, kept, |_, _| true);
        }
    }
}

#[inline(always)]
fn keep(texts: Texts, kept: &mut Vec<usize>, mut passes: impl FnMut(usize, Span) -> bool) {
    kept.resize(texts.iter().len(), 0);
    let mut count = 0;
    for (index, (start, text)) in texts.starts().zip(texts.iter()).enumerate() {
        kept[count] = index;
        count += usize::from(passes(start, text));
    }
    kept.truncate(count);
}
