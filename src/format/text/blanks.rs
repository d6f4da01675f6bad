//! Fields separated by runs of spaces and tabs, as awk reads them.

use bstr::ByteSlice;
use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use super::{STAND_INS, drop_carriage_returns};
use crate::record::{Buffer, write_kept};

pub fn convert(text: &Buffer, out: &mut Buffer) {
    let mut without_returns = Buffer::default();
    let text = if text.find_byte(b'\r').is_some() {
        drop_carriage_returns(text, &mut without_returns);
        if without_returns.find_byte(b'\r').is_some() {
            without_returns = Buffer::from(&without_returns.replace("\r", STAND_INS[2].1)[..]);
        }
        &without_returns
    } else {
        text
    };
    dispatch!(Level::new(), simd => squeeze(simd, text, out));
}

/// Keeps the last blank of each run that lies between two fields, as a TAB.
#[inline(always)]
fn squeeze<S: Simd>(simd: S, text: &Buffer, out: &mut Buffer) {
    let mut starts_line = true;
    for at in (0..text.len()).step_by(64) {
        let window = &text.with_slack()[at..at + 65];
        let bytes = u8x64::from_slice(simd, &window[..64]);
        let blank_lanes = bytes.simd_eq(b' ') | bytes.simd_eq(b'\t');
        let (blanks, endings) = (blank_lanes.to_bitmask(), bytes.simd_eq(b'\n').to_bitmask());
        let before_gap = (blanks | endings) >> 1 | u64::from(b" \t\n".contains(&window[64])) << 63;
        // Adding a bit at the start of a line carries through the blanks that open it.
        let (carried, runs_on) = blanks.overflowing_add(endings << 1 | u64::from(starts_line));
        starts_line = runs_on || endings >> 63 == 1;
        let dropped = blanks & (before_gap | !carried);
        let kept = !dropped & u64::MAX >> (at + 64).saturating_sub(text.len());
        let tabbed = blank_lanes.select(u8x64::splat(simd, b'\t'), bytes);
        let count = write_kept(simd, tabbed, kept, out.room(64));
        out.advance(count);
    }
}
