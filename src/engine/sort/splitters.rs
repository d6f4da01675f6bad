//! Finds a record's bucket from a sample's keys, arranged as a trie of words. A long prefix that
//! many keys share is compared once, and a key that is common gets a bucket of its own, which then
//! needs no sorting.

use std::hint::select_unpredictable;

use anyhow::Result;
use itertools::Itertools;

use super::frame::{Frames, Order, WORD_BYTES, is_final, word};
use super::leaf::Leaf;
use super::stem::{self, Stem};
use super::storage::Storage;
use crate::record::{Buffer, Span};
use crate::runtime::Resources;
use crate::runtime::buckets::Bucket;

/// Sampled records for each splitter; more gives more even buckets.
const OVERSAMPLING: usize = 8;
/// Marks a target as a node rather than a bucket.
const NODE: u32 = 1 << 31;
const NONE: u32 = u32::MAX;
/// Records that are classified together.
const BATCH: usize = 8;

/// The most splitters worth having: more would cut blocks, or spills, into tiny extents.
pub fn fan_out(resources: &Resources) -> usize {
    (4 * resources.memory / resources.block_size).clamp(3, 1023)
}

#[derive(Default)]
struct Node {
    /// How many bytes of a key led to this node.
    depth: usize,
    /// Shared by all the splitters below this node, after what led to it.
    prefix: Buffer,
    /// Rising, and lastly the greatest there is.
    words: Vec<u64>,
    /// The same as a full binary tree, in which the children of `n` are `2n` and `2n + 1`.
    tree: Vec<u64>,
    /// For each word, where lesser keys go and where equal ones go.
    targets: Vec<u32>,
}

pub struct Splitters {
    nodes: Vec<Node>,
    /// For each bucket, in ascending order.
    pub(super) likenesses: Vec<Likeness>,
    /// For each bucket, what `prepare` cuts off its records; or none.
    pub(super) stems: Vec<Stem>,
}

/// What the keys of a bucket are sure to have in common.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Likeness {
    /// So many bytes: those on which the splitters to either side agree.
    Prefix(usize),
    /// They all tie.
    Uniform,
}

#[derive(Clone, Copy)]
struct Splitter<'a> {
    key: &'a [u8],
    is_common: bool,
}

impl Splitters {
    /// Takes up to `count` splitters from all over a bucket that is not empty. Distributing that
    /// bucket then gives only smaller buckets, or uniform ones, unless keys were cut to `longest`.
    pub fn sample(
        bucket: &Bucket,
        storage: &Storage,
        count: usize,
        longest: usize,
        may_cut_stems: bool,
        resources: &Resources,
    ) -> Result<Self> {
        let ascending = Order { compares_values: false, is_descending: false, is_unique: false };
        let (mut frames, mut sample) = (Frames::new(storage.order), Frames::new(ascending));
        let mut storage = storage.clone();
        let wanted = count * OVERSAMPLING;
        let visited = bucket.extents.len().min(count.div_ceil(4).max(16));
        let room = (resources.memory / 16).min(8 << 20);
        sample.reserve(room.min(wanted * (bucket.bytes / bucket.records.max(1)) as usize));
        for spot in 0..visited {
            // From the middle, as the keys may be so long that there is room for only one.
            let place = (spot + visited / 2) % visited;
            let extent = &bucket.extents[(2 * place + 1) * bucket.extents.len() / (2 * visited)];
            let allowance = room * (spot + 1) / visited;
            if sample.size() > allowance {
                continue;
            }
            storage.load(std::slice::from_ref(extent), &mut frames)?;
            let taken = frames.len().min(wanted.div_ceil(visited));
            for index in (0..taken).map(|pick| pick * frames.len() / taken) {
                if sample.size() <= allowance {
                    let key = frames.compared(index);
                    sample
                        .push(|out| out.put(key.slice(0..key.len().min(longest))), Span::default());
                }
            }
        }
        drop(frames);

        let keys = Leaf::default()
            .sort(&sample)
            .map(|place| sample.compared_at(place).bytes())
            .collect_vec();
        let count = count.min(keys.len());
        let picks = (1..=count)
            .map(|pick| pick * keys.len() / (count + 1))
            .dedup_by(|a, b| keys[*a] == keys[*b]);
        let is_repeated =
            |at: usize| keys.get(at + 1) == Some(&keys[at]) || (at > 0 && keys[at - 1] == keys[at]);
        let chosen =
            picks.map(|at| Splitter { key: keys[at], is_common: is_repeated(at) }).collect_vec();
        let mut splitters = Splitters::of(&chosen);
        if may_cut_stems {
            splitters.find_stems(&chosen);
        }
        Ok(splitters)
    }

    /// Gives each of `keys` a bucket of its own. They must rise, and there must be one.
    pub fn exactly<'a>(keys: impl Iterator<Item = &'a [u8]>) -> Self {
        let is_common = true;
        Splitters::of(&keys.map(|key| Splitter { key, is_common }).collect_vec())
    }

    fn of(chosen: &[Splitter]) -> Self {
        let mut splitters =
            Splitters { nodes: Vec::new(), likenesses: Vec::new(), stems: Vec::new() };
        splitters.add_node(chosen, 0, &mut &[][..]);
        splitters.likenesses.push(Likeness::Prefix(0));
        splitters
    }

    fn find_stems(&mut self, chosen: &[Splitter]) {
        // Each splitter closed a bucket, and has the bytes that its keys share.
        let mut keys = chosen.iter().map(|splitter| splitter.key);
        let stem = |likeness: &Likeness| match *likeness {
            Likeness::Prefix(shared) => Stem::of(&keys.next().unwrap_or_default()[..shared]),
            Likeness::Uniform => Stem::NONE,
        };
        let stems = self.likenesses.iter().map(stem).collect_vec();
        if stem::are_worth_cutting(&stems) {
            self.stems = stems;
        }
    }

    pub fn bucket_count(&self) -> usize {
        self.likenesses.len()
    }

    /// The bucket to which keys go until the next splitter.
    fn open_bucket(&self) -> u32 {
        self.likenesses.len() as u32
    }

    /// Ends the bucket that `lower` began, at the splitter `key`.
    fn close_bucket<'a>(&mut self, lower: &mut &'a [u8], key: &'a [u8]) {
        let shared = Span::from(std::mem::replace(lower, key)).common_prefix(key.into());
        self.likenesses.push(Likeness::Prefix(shared));
    }

    fn add_node<'a>(
        &mut self,
        splitters: &[Splitter<'a>],
        depth: usize,
        lower: &mut &'a [u8],
    ) -> u32 {
        let index = self.nodes.len();
        self.nodes.push(Node::default());
        let (first, last) =
            (&splitters[0].key[depth..], &splitters[splitters.len() - 1].key[depth..]);
        let prefix = first[..Span::from(first).common_prefix(last.into())].into();
        let mut node = Node { depth, prefix, ..Node::default() };
        let depth = depth + node.prefix.len();
        let word_of = |splitter: &Splitter| word(splitter.key[depth..].into());
        for group in splitters.chunk_by(|a, b| word_of(a) == word_of(b)) {
            let (word, below) = (word_of(&group[0]), self.open_bucket());
            let equal = if is_final(word) {
                self.close_bucket(lower, group[0].key);
                self.likenesses.push(Likeness::Uniform);
                below + 1
            } else if group.len() > 1 || group[0].is_common {
                self.add_node(group, depth + WORD_BYTES, lower) | NODE
            } else {
                self.close_bucket(lower, group[0].key);
                below
            };
            node.words.push(word + 1);
            node.targets.extend([below, equal]);
        }
        node.words.push(u64::MAX);
        node.targets.extend([self.open_bucket(); 2]);
        node.tree = as_tree(&node.words);
        self.nodes[index] = node;
        index as u32
    }

    /// Like `classify`, for records that are to be stored, and into an empty list.
    pub(super) fn prepare(&self, frames: &mut Frames, buckets: &mut Vec<u32>) {
        self.classify(frames, buckets);
        if !self.stems.is_empty() {
            stem::cut(&self.stems, buckets, frames);
        }
    }

    /// Adds the bucket of each record to `buckets`. The trie is walked a node at a time, with all
    /// the records that reach it, which keeps the branches predictable.
    pub fn classify(&self, frames: &Frames, buckets: &mut Vec<u32>) {
        let start = buckets.len();
        buckets.resize(start + frames.len(), 0);
        // Until a record has its bucket, its slot links it to the next that waits at its node.
        let (slots, mut waiting) = (&mut buckets[start..], vec![NONE; self.nodes.len()]);
        for first in (0..frames.len() as u32).step_by(BATCH) {
            let records: [u32; BATCH] = std::array::from_fn(|lane| first + lane as u32);
            let count = BATCH.min(frames.len() - first as usize);
            self.nodes[0].forward(&records[..count], frames, slots, &mut waiting);
        }
        // A node comes after its parent.
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            let mut next = waiting[index];
            while next != NONE {
                let (mut records, mut count) = ([0; BATCH], 0);
                while next != NONE && count < BATCH {
                    records[count] = next;
                    (next, count) = (slots[next as usize], count + 1);
                }
                node.forward(&records[..count], frames, slots, &mut waiting);
            }
        }
    }
}

fn as_tree(words: &[u64]) -> Vec<u64> {
    let size = words.len().next_power_of_two();
    let word_at = |place: usize| {
        let rank = (2 * place + 1) * (size >> (place.checked_ilog2()? + 1)) - size;
        words.get(rank - 1).copied()
    };
    (0..size).map(|place| word_at(place).unwrap_or(u64::MAX)).collect()
}

impl Node {
    /// Gives each of these records its bucket, or makes it wait at a node below.
    #[inline(always)]
    fn forward(&self, records: &[u32], frames: &Frames, slots: &mut [u32], waiting: &mut [u32]) {
        let mut words = [0; BATCH];
        for (word, &record) in words.iter_mut().zip(records) {
            *word = self.word_of(frames.compared(record as usize).skip(self.depth));
        }
        for (&record, target) in records.iter().zip(self.route(words)) {
            // Nothing waits at the root, so its place takes the writes that are not wanted.
            let is_node = target & NODE != 0;
            let node = select_unpredictable(is_node, target & !NODE, 0);
            let link = std::mem::replace(&mut waiting[node as usize], record);
            slots[record as usize] = select_unpredictable(is_node, link, target);
        }
    }

    /// The target of each word. The binary searches go in step, so that their loads overlap.
    #[inline(always)]
    fn route(&self, words: [u64; BATCH]) -> [u32; BATCH] {
        let (tree, mut places) = (&self.tree[..], [1; BATCH]);
        // Masking spares each step its bounds check.
        let mask = tree.len().checked_sub(1).expect("it has a word");
        for _ in 0..tree.len().trailing_zeros() {
            for (place, word) in places.iter_mut().zip(words) {
                *place = 2 * *place + usize::from(tree[*place & mask] < word);
            }
        }
        let mut targets = [0; BATCH];
        for ((target, place), word) in targets.iter_mut().zip(places).zip(words) {
            let rank = place & mask;
            *target = self.targets[2 * rank + usize::from(word == self.words[rank])];
        }
        targets
    }

    /// A key's word after the prefix, plus one; a key that lacks the prefix gets an extreme.
    #[inline(always)]
    fn word_of(&self, key: Span) -> u64 {
        if self.prefix.is_empty() {
            return word(key) + 1;
        }
        let shared = key.common_prefix(self.prefix.whole());
        if shared == self.prefix.len() {
            return word(key.skip(shared)) + 1;
        }
        select_unpredictable(key.bytes().get(shared) < self.prefix.get(shared), 0, u64::MAX)
    }
}
