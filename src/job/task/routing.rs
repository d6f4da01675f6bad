//! Which reducer gets a record.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::keys::Keys;
use crate::format::hadoop_hash::{self, fold, partition};
use crate::format::seq::{Cutter, Decoder, Piece};
use crate::job::records::Batch;
use crate::job::{Job, Partitioner};
use crate::record::Buffer;

pub struct Router<'a> {
    job: &'a Job,
    /// For a total order: where each partition but the first starts.
    cuts: Vec<Vec<u8>>,
}

impl<'a> Router<'a> {
    pub fn new(job: &'a Job) -> Result<Self> {
        let cuts = match &job.partitioner {
            Partitioner::TotalOrder { path } if job.reducers > 1 => read_cuts(job, path)
                .with_context(|| format!("cannot use the partition file {path}"))?,
            _ => Vec::new(),
        };
        Ok(Self { job, cuts })
    }

    /// Replaces `out` with the partition of each record.
    pub fn route(&self, batch: Batch, out: &mut Vec<u32>) -> Result<()> {
        let (class, count) = (batch.classes.key, self.job.reducers);
        let keys = batch.records().map(|(key, _)| key);
        let mut scratch = Vec::new();
        out.clear();
        match &self.job.partitioner {
            _ if count == 1 => out.resize(batch.pairs.len(), 0),
            Partitioner::Commands(_) => out.extend(batch.partitions),
            Partitioner::Hash => {
                out.extend(keys.map(|key| partition(class.hash(key.bytes()), count)))
            }
            Partitioner::StringHash => {
                for key in keys {
                    let text = class.show(key.bytes(), &mut scratch)?;
                    out.push(partition(hadoop_hash::string(text), count));
                }
            }
            Partitioner::KeyFields(fields) => {
                for key in keys {
                    let text = class.show(key.bytes(), &mut scratch)?.to_str_lossy();
                    out.push(partition(fields.selected(text.as_bytes()).fold(0, fold), count));
                }
            }
            Partitioner::TotalOrder { .. } => {
                let (order, mut encoded) = (Keys::new(self.job), Buffer::default());
                out.extend(keys.map(|key| {
                    encoded.clear();
                    order.encode_order(key, &mut encoded);
                    self.cuts.partition_point(|cut| cut[..] <= encoded[..]) as u32
                }));
            }
        }
        Ok(())
    }
}

fn read_cuts(job: &Job, path: &str) -> Result<Vec<Vec<u8>>> {
    let shipped = job.shipped.iter().find(|shipped| shipped.name == path);
    let path = job.local_path(shipped.map_or(path, |shipped| &shipped.source))?;
    let mut cutter = Cutter::new(File::open(path)?)?;
    let (class, header) = (job.map_output.key, cutter.header());
    ensure!(
        header.key_class == class.name(),
        "its keys are {}, and the job's are {}",
        header.key_class,
        class.name()
    );
    let (decoder, mut piece, mut cuts) = (Decoder::new(header)?, Piece::default(), Vec::new());
    while cutter.next_piece(1 << 16, &mut piece)? {
        decoder.for_each(&mut piece, |record| {
            let mut encoded = Buffer::default();
            Keys::new(job).encode_order(class.writable().content(record.key)?.into(), &mut encoded);
            cuts.push(encoded.to_vec());
            anyhow::Ok(())
        })?;
    }
    let (found, wanted) = (cuts.len(), job.reducers as usize - 1);
    ensure!(found == wanted, "it has {found} keys, and {} reducers need {wanted}", job.reducers);
    ensure!(cuts.is_sorted_by(|a, b| a < b), "its keys do not rise in the job's order");
    Ok(cuts)
}
