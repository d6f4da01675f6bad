//! The last step of a bzip2 block: each group of symbols takes the best of a few Huffman codes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::bits::BitWriter;
use crate::runtime::heap_sorted_by;

pub const GROUP_SIZE: usize = 50;
const MAX_CODE_LENGTH: u8 = 17;
/// Holds a group's cost under one code, so one addition sums it under all six.
const COST_BITS: usize = 10;
/// How often groups choose codes and codes are fitted to their groups.
const ROUNDS: usize = 4;

/// The length of each symbol's code word.
type Lengths = Vec<u8>;

/// Writes the codes, each group's choice among them, and the symbols, all below `alphabet`.
pub fn write_symbols(symbols: &[u16], alphabet: usize, bits: &mut BitWriter) {
    let mut codes = first_guess(symbols, alphabet);
    let mut choices = Vec::new();
    for _ in 0..ROUNDS {
        choices = refit(symbols, &mut codes);
    }

    bits.push(codes.len() as u64, 3);
    bits.push(choices.len() as u64, 15);
    let mut recent = (0..codes.len()).collect_vec();
    for choice in &choices {
        let rank = recent.iter().position(|it| it == choice).expect("it is a code");
        recent[..=rank].rotate_right(1);
        bits.push((2 << rank) - 2, rank + 1);
    }
    codes.iter().for_each(|lengths| write_lengths(lengths, bits));

    let words = codes.iter().map(code_words).collect_vec();
    for (group, &choice) in symbols.chunks(GROUP_SIZE).zip(&choices) {
        let (words, lengths) = (&words[choice], &codes[choice]);
        for three in group.chunks(3) {
            let (value, count) = three.iter().fold((0, 0), |(value, count), &symbol| {
                let length = usize::from(lengths[usize::from(symbol)]);
                (value << length | words[usize::from(symbol)], count + length)
            });
            bits.push(value, count);
        }
    }
}

/// Two to six codes, each of which favours an equal share of the symbols.
fn first_guess(symbols: &[u16], alphabet: usize) -> Vec<Lengths> {
    let count = (2 + symbols.len() / 600).min(6);
    let mut frequencies = vec![0; alphabet];
    symbols.iter().for_each(|&symbol| frequencies[usize::from(symbol)] += 1);
    let mut codes = vec![vec![MAX_CODE_LENGTH; alphabet]; count];
    let (mut symbol, mut left) = (0, symbols.len());
    for (index, lengths) in codes.iter_mut().enumerate() {
        let goal = left - left / (count - index);
        while left > goal {
            lengths[symbol] = 0;
            left -= frequencies[symbol];
            symbol += 1;
        }
    }
    codes
}

/// Lets each group choose its cheapest code, then fits the codes to the choices.
fn refit(symbols: &[u16], codes: &mut [Lengths]) -> Vec<usize> {
    let alphabet = codes[0].len();
    let costs_of = |symbol: usize| {
        codes.iter().rfold(0, |costs, code| costs << COST_BITS | u64::from(code[symbol]))
    };
    let costs = (0..alphabet).map(costs_of).collect_vec();
    let mut frequencies = vec![vec![0; alphabet]; codes.len()];
    let choose = |group: &[u16]| {
        let sums: u64 = group.iter().map(|&symbol| costs[usize::from(symbol)]).sum();
        let cost = |code: &usize| sums >> (code * COST_BITS) & ((1 << COST_BITS) - 1);
        let choice = (0..codes.len()).min_by_key(cost).expect("there are codes");
        let counts = &mut frequencies[choice][..];
        group.iter().for_each(|&symbol| counts[usize::from(symbol)] += 1);
        choice
    };
    let choices = symbols.chunks(GROUP_SIZE).map(choose).collect();
    for (code, frequencies) in codes.iter_mut().zip(frequencies) {
        *code = fit_lengths(frequencies);
    }
    choices
}

/// Huffman's code, over frequencies that are flattened until no word is too long.
fn fit_lengths(mut frequencies: Vec<u32>) -> Lengths {
    let leaves = frequencies.len();
    loop {
        // The format gives every symbol a word, even one that never occurs.
        let weights = frequencies.iter().map(|&it| it.max(1));
        let mut roots: BinaryHeap<_> = weights.zip(0..).map(Reverse).collect();
        let mut parents = vec![0; 2 * leaves - 2];
        let mut node = leaves;
        while let (Some(Reverse(a)), Some(Reverse(b))) = (roots.pop(), roots.pop()) {
            (parents[a.1], parents[b.1]) = (node, node);
            roots.push(Reverse((a.0 + b.0, node)));
            node += 1;
        }
        let mut depths = vec![0; node];
        for (child, &parent) in parents.iter().enumerate().rev() {
            depths[child] = depths[parent] + 1;
        }
        depths.truncate(leaves);
        if depths.iter().all(|&depth| depth <= MAX_CODE_LENGTH) {
            return depths;
        }
        frequencies.iter_mut().for_each(|it| *it = *it / 2 + 1);
    }
}

/// Each length is spelled as steps from the one before.
fn write_lengths(lengths: &Lengths, bits: &mut BitWriter) {
    let mut current = lengths[0];
    bits.push(current.into(), 5);
    for &length in lengths {
        let step = if length < current { 0b11 } else { 0b10 };
        (0..length.abs_diff(current)).for_each(|_| bits.push(step, 2));
        bits.push(0, 1);
        current = length;
    }
}

/// The canonical code: words count up, by length and then by symbol.
fn code_words(lengths: &Lengths) -> Vec<u64> {
    let mut words = vec![0; lengths.len()];
    let (mut word, mut current) = (0, 0);
    for symbol in heap_sorted_by(0..lengths.len(), |&symbol| lengths[symbol]) {
        word <<= lengths[symbol] - current;
        current = lengths[symbol];
        words[symbol] = word;
        word += 1;
    }
    words
}
