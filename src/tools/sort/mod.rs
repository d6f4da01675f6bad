//! `mr-sort`: order lines as GNU sort does in the C locale.

mod check;
mod copies;
mod merge;
mod tournament;

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

pub use check::Disorder;

use crate::engine::group::repeats::Repeats;
use crate::engine::sort::{Enough, Frames, Order, Packed, Packer, Record, Sorter, Storage};
use crate::input::{Block, Input, InputOptions, Reading};
use crate::output::{Output, OutputOptions};
use crate::record::key::{KeyDef, KeyEncoder, KeyFlags};
use crate::record::{Buffer, Rows, notices};
use crate::runtime::{Resources, driver};
use copies::{Copies, Counter};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Sort,
    Merge,
    Check,
}

pub struct Sort {
    pub mode: Mode,
    pub keys: Vec<KeyDef>,
    pub flags: KeyFlags,
    pub is_reversed: bool,
    pub is_stable: bool,
    pub is_unique: bool,
    pub head: Option<usize>,
}

/// How lines become records for the sorter.
#[derive(Clone)]
struct Comparison {
    encoder: KeyEncoder,
    order: Order,
}

impl Comparison {
    fn reading(&self) -> Reading {
        Reading {
            whole_lines: self.encoder.keys().is_empty(),
            keeps_empty_lines: true,
            ..Reading::default()
        }
    }

    /// Replaces `frames` with the block's good records.
    fn load(&mut self, Block { rows, faults, .. }: &mut Block, frames: &mut Frames) {
        frames.load_lines(rows, &mut self.encoder);
        if self.encoder.refuse_misread(rows, faults) {
            frames.load_lines(rows, &mut self.encoder);
        }
    }
}

/// Notices a key in a field that no line has: past a header, or where the separator is wrong.
#[derive(Default)]
struct FieldWatch {
    widest: AtomicUsize,
    sample: std::sync::OnceLock<Vec<u8>>,
}

impl FieldWatch {
    fn see(&self, rows: &Rows) {
        self.widest.fetch_max(rows.max_width(), Ordering::Relaxed);
        if let Some(line) = rows.iter().map(|row| rows.line(row)).find(|line| !line.is_empty()) {
            self.sample.get_or_init(|| line.bytes()[..line.len().min(1000)].to_vec());
        }
    }

    fn verdict(&self, comparison: &Comparison, input: &Input) -> Result<()> {
        comparison.encoder.require_like_units()?;
        let field =
            comparison.encoder.keys().iter().map(|key| key.first_field()).max().unwrap_or(0);
        let (widest, schema) = (self.widest.load(Ordering::Relaxed), input.schema());
        let Some(sample) = self.sample.get().filter(|_| field >= widest) else {
            return Ok(());
        };
        if widest > 1 {
            let is_fine = schema.names.is_none() || field < schema.width;
            let (number, width) = ((field + 1).to_string(), schema.width);
            let cure = match schema.has_name(&number) {
                true => {
                    &format!("; for the field of that name, write -k {number}:n or -k {number}:")
                }
                false => "",
            };
            ensure!(is_fine, "a key is in field {number}, but the header has {width}{cure}");
            return Ok(());
        }
        let separator = input
            .options()
            .verbatim_separator
            .map_or("TAB".into(), |byte| format!("{:?}", [byte].as_bstr()));
        let cures = [
            (b'\t', "leave out -t"),
            (b';', "add -t ';'"),
            (b',', "add --csv, or -t ,"),
            (b'|', "add -t '|'"),
            (b' ', "add -w, or -t ' '"),
        ];
        let cure = cures
            .iter()
            .find(|(byte, _)| sample.contains(byte))
            .map_or(String::new(), |(_, cure)| format!(": {cure}"));
        bail!("a key is in field {}, but no line has a {separator}{cure}", field + 1)
    }
}

/// Larger blocks give the buckets longer runs, but then a thread takes up to a third of this.
const ROOMY_SHARE: usize = 32 << 20;

impl Sort {
    pub fn run(
        self,
        input: InputOptions,
        output: &OutputOptions,
        resources: &Resources,
    ) -> Result<()> {
        let resources = &resources.beside_buckets();
        let (format, mut output) = (output.format, Output::create(output, resources)?);
        output.expect_more(true);
        let open = if self.mode == Mode::Merge { merge::open } else { Input::open };
        let input = open(input, resources)?;
        output.is_headless = input.is_headless;
        input.refuse_requoting(format)?;
        let comparison = self.comparison(&input)?;
        if self.mode == Mode::Check {
            return check::check(&input, &comparison);
        }

        if let Some(names) = input.kept_header() {
            let separator = input.options().field_separator();
            output.defer_header(vec![names.join(&separator)]);
        }
        let mut wanted = self.head;
        let mut write = |lines: &[u8]| {
            let Some(wanted) = &mut wanted else {
                return output.write(lines);
            };
            let taken = lines
                .lines_with_terminator()
                .take(*wanted)
                .inspect(|_| *wanted -= 1)
                .map(<[u8]>::len)
                .sum();
            output.write(&lines[..taken])?;
            if *wanted == 0 && self.mode == Mode::Sort { Err(Enough.into()) } else { Ok(()) }
        };
        Enough::allow(match self.mode {
            Mode::Merge => merge::merge(&input, &comparison, resources, &mut write),
            _ => self.sort(&input, &comparison, resources, &mut write),
        })?;
        output.finish()
    }

    fn comparison(&self, input: &Input) -> Result<Comparison> {
        let mut keys: Vec<_> = self
            .keys
            .iter()
            .map(|key| key.resolve(input.schema(), self.flags))
            .collect::<Result<_>>()?;
        if keys.is_empty() {
            keys.extend(self.flags.whole_line());
        } else if self.keys.iter().all(|key| key.ignores(self.flags)) {
            let why = "options such as -r and -n skip a key that has letters: put them all on it, as in FIELD:nr";
            notices::add(why.into());
        }
        let order = Order {
            compares_values: keys.is_empty() || !(self.is_stable || self.is_unique),
            is_descending: self.is_reversed,
            is_unique: self.is_unique,
        };
        // -r reverses the comparison of whole lines; each key has a direction of its own.
        let encoder =
            KeyEncoder::new(keys, &input.options().numbers, input.options().field_separator());
        Ok(Comparison {
            encoder: if self.is_reversed { encoder.reversed() } else { encoder },
            order,
        })
    }

    fn sort(
        &self,
        input: &Input,
        comparison: &Comparison,
        resources: &Resources,
        write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let separator = input.options().field_separator();
        let storage = Storage::of_lines(comparison.order, &comparison.encoder, separator);
        let mut sorter = Sorter::for_first(self.head, storage, resources);
        let (packers, watch) = (sorter.packers(), FieldWatch::default());
        let block_doublings = (resources.memory / resources.threads >= ROOMY_SHARE).into();
        // Blocks that were packed far ahead would miss the latest bound of --head.
        let is_streaming = self.head.is_some();
        let reading = Reading { block_doublings, is_streaming, ..comparison.reading() };
        // Each bad line that is skipped must be seen, to be counted.
        let counts_copies = comparison.order.compares_values
            && !(self.is_unique || self.head.is_some() || input.options().skips_bad);
        let work = |worker: &mut Worker, block: &mut Block, packed: &mut Packed| {
            if !reading.whole_lines {
                watch.see(&block.rows);
            }
            if counts_copies {
                worker.counter.drop_copies(&mut block.rows);
            }
            worker.comparison.load(block, worker.packer.frames());
            // A copy of a bad line may stand in an earlier file.
            if !block.faults.is_empty() {
                worker.counter.stop();
            }
            if self.is_unique {
                worker.repeats.drop_from(worker.packer.frames(), block.position());
            }
            worker.packer.pack(packed);
            Ok(())
        };
        let new_worker = || Worker {
            packer: packers.make(),
            comparison: comparison.clone(),
            repeats: Repeats::new(resources),
            counter: Counter::new(resources),
        };
        let workers = input.process(reading, new_worker, work, |packed| sorter.add(packed))?;
        watch.verdict(comparison, input)?;

        let copies = Copies::of(workers.into_iter().map(|it| it.counter).collect(), resources);
        let render = |record: Record, out: &mut Buffer| out.put_then(record.value, b'\n');
        if !copies.are_few {
            return sorter.finish(render, copies.restoring(write));
        }
        let pack = |(worker, rows): &mut (Worker, Rows), text: Buffer, packed: &mut Packed| {
            rows.text = text;
            rows.index(separator);
            worker.packer.frames().load_lines(rows, &mut worker.comparison.encoder);
            worker.packer.pack(packed);
            Ok(())
        };
        let (limits, new_worker) = (resources.streaming(), || (new_worker(), Rows::default()));
        driver::each(copies.blocks(), limits, new_worker, pack, |packed| sorter.add(packed))?;
        drop(copies);
        sorter.finish(render, write)
    }
}

struct Worker {
    packer: Packer,
    comparison: Comparison,
    repeats: Repeats,
    counter: Counter,
}
