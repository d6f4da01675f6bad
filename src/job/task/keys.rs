//! Keys as bytes that compare in the job's order.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::job::{Class, Job, Order};
use crate::record::key::{encode_numeric, encode_text, invert_from};
use crate::record::{Buffer, Span};

#[derive(Clone, Copy)]
pub struct Keys<'a> {
    class: Class,
    order: &'a Order,
    disturbs_ties: bool,
    /// The keys compare as they are.
    are_plain: bool,
}

impl<'a> Keys<'a> {
    pub fn new(job: &'a Job) -> Self {
        let class = job.map_output.key;
        Self {
            class,
            order: &job.order,
            disturbs_ties: job.shuffle_values,
            are_plain: class.is_bytes()
                && matches!(job.order, Order::Natural)
                && !job.shuffle_values,
        }
    }

    /// Adds bytes that are equal where the job's comparator calls two keys equal.
    pub fn encode_order(&self, key: Span, out: &mut Buffer) {
        let Order::KeyFields(fields) = self.order else {
            return self.class.encode_order(key, out);
        };
        for spec in fields.specs() {
            let (start, range) = (out.len(), fields.range(spec, key.bytes()));
            out.push(range.is_some().into());
            match range {
                Some(range) if spec.numeric => encode_numeric(key.slice(range), out),
                Some(range) => encode_text(key.slice(range), out),
                None => {}
            }
            if spec.reverse {
                invert_from(start, out);
            }
        }
    }

    /// Adds what the shuffle sorts by. It ends in the key itself, so the same keys stay together
    /// even where the comparator finds others equal to them. `serial` is the record's own.
    #[inline(always)]
    pub fn encode(&self, key: Span, serial: u64, out: &mut Buffer) {
        if self.are_plain {
            return out.put(key);
        }
        self.encode_order(key, out);
        if self.disturbs_ties {
            encode_text(key, out);
            out.append(&FixedState::default().hash_one(serial).to_be_bytes());
        }
        out.put(key);
        out.append(&(key.len() as u32).to_be_bytes());
    }

    /// The key that was encoded.
    #[inline(always)]
    pub fn decode<'k>(&self, encoded: Span<'k>) -> Span<'k> {
        if self.are_plain {
            return encoded;
        }
        let end = encoded.len() - 4;
        encoded.slice(end - u32::from_be_bytes(encoded.skip(end).head()) as usize..end)
    }
}
