//! `mr-partition`: fan records out to files or commands.

mod commands;
mod deal;
mod files;
mod folder;
mod layout;
mod strategy;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

pub use strategy::{Scheme, Strategy};

use crate::exec::Shell;
use crate::input::{Input, InputOptions};
use crate::output::{Output, OutputOptions, PendingFolder, header_line};
use crate::record::{Buffer, Rows};
use crate::runtime::{Resources, counters, notices};
use commands::Commands;
use deal::Dealer;
use folder::{Folder, Tally};
use layout::Layout;

pub struct Partition {
    pub scheme: Scheme,
    pub shell: Option<Shell>,
    pub tags: bool,
    /// What the part files' names start with: one for each, or one for all.
    pub stems: Vec<String>,
    pub overwrites: bool,
}

impl Partition {
    pub fn run(
        self,
        input: InputOptions,
        output: &OutputOptions,
        resources: &Resources,
    ) -> Result<()> {
        let create = |path| PendingFolder::create(path, self.overwrites);
        let pending = output.path.as_deref().map(create).transpose()?;
        let input = Input::open(input, resources)?;
        let (route, parts) = self.scheme.bind(&input)?;
        let layout = &Layout {
            parts,
            stems: self.stems,
            suffix: output.format.suffix(),
        };
        let dealer = &Dealer {
            input: &input,
            route: &*route,
            resources,
        };
        let names = input
            .schema()
            .names
            .as_ref()
            .filter(|_| input.passes_header_on());
        let header = &names.map_or(Vec::new(), |names| header_line(names, b'\t'));
        let commands = self.shell.as_ref().map(|shell| Commands {
            shell,
            dealer,
            layout,
            header,
        });

        let Some((pending, path)) = pending.zip(output.path.as_deref()) else {
            let mut out = Output::create(output, resources)?;
            match commands {
                Some(commands) => commands.print(&mut out)?,
                None => tag(dealer, header, &mut out)?,
            }
            return out.finish();
        };
        let folder = Folder {
            pending: &pending,
            path,
            layout,
            format: output.format,
        };
        let tallies = match commands {
            Some(commands) => commands.write(&folder)?,
            None => files::write(dealer, &folder, header)?,
        };
        pending.publish()?;
        list(path, layout, &tallies, resources)
    }
}

/// Prints each record behind its partition.
fn tag(dealer: &Dealer, header: &[u8], out: &mut Output) -> Result<()> {
    if !header.is_empty() {
        out.write_uncounted(&[b"partition\t", header].concat())?;
    }
    let render = |_: &mut _, rows: &Rows, parts: &[u32], lines: &mut Buffer| {
        lines.clear();
        for (row, &part) in rows.iter().zip(parts) {
            match part {
                0..10 => lines.push(b'0' + part as u8),
                _ => lines.put_integer(part),
            }
            lines.push(b'\t');
            lines.put_then(rows.line(row), b'\n');
        }
        Ok(())
    };
    dealer.run(true, render, |lines| out.write(lines))
}

/// Prints each part's path, records and bytes.
fn list(folder: &Path, layout: &Layout, tallies: &[Tally], resources: &Resources) -> Result<()> {
    let mut out = Output::create(&OutputOptions::default(), resources)?;
    let (mut lines, mut shortened) = (Buffer::default(), 0);
    for (part, &Tally { records, bytes }) in layout.in_order().into_iter().zip(tallies) {
        counters::OUTPUT_RECORDS.add(records as usize);
        shortened += usize::from(layout.is_shortened(part));
        lines.append(folder.join(layout.path(part)).as_os_str().as_bytes());
        lines.append(format!("\t{records}\t{bytes}\n").as_bytes());
        if lines.len() >= resources.block_size {
            out.write_uncounted(&lines)?;
            lines.clear();
        }
    }
    if shortened > 0 {
        notices::add(format!(
            "folder names too long for a file system, and so shortened: {shortened}; their records hold the whole value"
        ));
    }
    out.write_uncounted(&lines)?;
    out.finish()
}
