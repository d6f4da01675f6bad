//! Rewrites a long list of words so that those which start alike share their start. The library does
//! so only for plain literals; with `i`, each state of its automaton would hold every word.

use bstr::ByteSlice;
use itertools::Itertools;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind};

/// Fewer alternatives do no harm.
const LONG_LIST: usize = 64;
/// Deeper in a word, little is left to share, and the library limits nesting.
const DEEPEST: usize = 8;

/// A pattern with the same matches and groups, if `source` has such a list. It is to be read with
/// Unicode on, and says where that is off.
pub fn factored(source: &str, is_unicode: bool) -> Option<String> {
    (source.matches('|').count() >= LONG_LIST).then_some(())?;
    let parse = |source: &str, is_unicode: bool| {
        ParserBuilder::new().utf8(false).unicode(is_unicode).build().parse(source).ok()
    };
    let old = parse(source, is_unicode)?;
    let new = Some(rewritten(&old)).filter(|new| *new != old)?;
    // The library does not print every pattern faithfully: `(?:a+)?` comes out as `a+?`.
    Some(new.to_string()).filter(|printed| parse(printed, true).is_some_and(|it| it == new))
}

fn rewritten(hir: &Hir) -> Hir {
    match hir.kind() {
        HirKind::Capture(group) => {
            let mut group = group.clone();
            *group.sub = rewritten(&group.sub);
            Hir::capture(group)
        }
        HirKind::Repetition(repeated) => Hir::repetition(repeated.with(rewritten(&repeated.sub))),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(rewritten).collect()),
        // Groups are numbered by their places, so they must not move.
        HirKind::Alternation(arms)
            if arms.len() >= LONG_LIST
                && !hir.properties().is_alternation_literal()
                && hir.properties().explicit_captures_len() == 0 =>
        {
            let arms = arms.iter().map(steps).collect_vec();
            trie(arms.iter().map(Vec::as_slice).collect(), DEEPEST)
        }
        HirKind::Alternation(arms) => Hir::alternation(arms.iter().map(rewritten).collect()),
        _ => hir.clone(),
    }
}

/// Its parts, with one for each character of a literal.
fn steps(hir: &Hir) -> Vec<Hir> {
    match hir.kind() {
        HirKind::Concat(parts) => parts.iter().flat_map(steps).collect(),
        HirKind::Literal(text) => {
            text.0.char_indices().map(|(start, end, _)| Hir::literal(&text.0[start..end])).collect()
        }
        _ => vec![hir.clone()],
    }
}

/// Alternatives that start with the same step.
struct Branch<'a> {
    /// The few ways to write that step. Absent unless it is a character.
    spellings: Option<Vec<Vec<u8>>>,
    arms: Vec<&'a [Hir]>,
}

fn spellings(step: &Hir) -> Option<Vec<Vec<u8>>> {
    matches!(step.kind(), HirKind::Literal(_) | HirKind::Class(_)).then_some(())?;
    let all = Extractor::new().extract(step);
    Some(all.literals()?.iter().map(|literal| literal.as_bytes().into()).collect())
}

fn trie(arms: Vec<&[Hir]>, depth: usize) -> Hir {
    let mut branches: Vec<Branch> = Vec::new();
    for arm in arms {
        let ours = arm.first().filter(|_| depth > 0).and_then(spellings);
        // The earlier alternative wins, so one may pass only those that never match where it does.
        let may_overlap = |branch: &&mut Branch| {
            ours.as_ref().zip(branch.spellings.as_ref()).is_none_or(|(ours, its)| {
                ours.iter()
                    .cartesian_product(its)
                    .any(|(a, b)| a.starts_with(b) || b.starts_with(a))
            })
        };
        match branches.iter_mut().rfind(may_overlap) {
            Some(branch) if ours.is_some() && branch.spellings == ours => branch.arms.push(arm),
            _ => branches.push(Branch { spellings: ours, arms: vec![arm] }),
        }
    }
    let joined = branches.into_iter().map(|Branch { arms, .. }| match arms[..] {
        [only] => Hir::concat(only.into()),
        _ => {
            let rests = trie(arms.iter().map(|arm| &arm[1..]).collect(), depth - 1);
            Hir::concat(vec![arms[0][0].clone(), rests])
        }
    });
    Hir::alternation(joined.collect())
}
