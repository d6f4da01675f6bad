//! `mr-partition`: fan records out to files or commands.

mod census;
mod commands;
mod deal;
mod files;
mod folder;
mod layout;
mod planning;
mod report;
mod strategy;

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;

pub use strategy::{Scheme, Strategy};

use crate::exec::Shell;
use crate::input::{Block, Input, InputOptions};
use crate::output::{Output, OutputOptions, PendingFolder, header_line};
use crate::record::{Buffer, notices};
use crate::runtime::driver::{POISON, Parcel};
use crate::runtime::{Resources, counters, progress};
use census::Census;
use commands::Commands;
use deal::Dealer;
use folder::{Folder, Tally};
use layout::Layout;
use report::Report;
use strategy::Bound;

pub struct Partition {
    pub scheme: Scheme,
    pub shell: Option<Shell>,
    pub tags: bool,
    /// What the part files' names start with: one for each, or one for all.
    pub stems: Vec<String>,
    pub overwrites: bool,
    pub reports: bool,
    pub plan_path: Option<PathBuf>,
}

impl Partition {
    pub fn run(
        self,
        input: InputOptions,
        output: &OutputOptions,
        resources: &Resources,
    ) -> Result<()> {
        let resources = &match self.shell {
            Some(_) => resources.with_blocks_beside_buckets(),
            None => resources.clone(),
        };
        let create = |path| PendingFolder::create(path, self.overwrites);
        let pending = output.path.as_deref().map(create).transpose()?;
        let plan_file = self.plan_path.clone().map(|path| {
            let options = OutputOptions { path: Some(path), ..OutputOptions::default() };
            Output::create(&options, resources)
        });
        let plan_file = plan_file.transpose()?;
        let routes = pending.is_some() || self.shell.is_some() || self.tags || self.reports;
        let (plan, input) = match self.scheme.strategy {
            Strategy::Sampled(method) if routes => {
                let (plan, input) = self.scheme.plan_and_reopen(method, input, resources)?;
                (Some(plan), input)
            }
            Strategy::Sampled(method) => {
                let input = Input::open(input, resources)?;
                (Some(self.scheme.plan(method, &input, resources)?), input)
            }
            _ => (None, Input::open(input, resources)?),
        };
        input.refuse_requoting(output.format)?;
        let Bound { route, parts, key } = self.scheme.bind(&input, plan.as_ref())?;
        let layout = &Layout { parts, stems: self.stems.clone(), suffix: output.format.suffix() };
        let dealer = Dealer {
            input: &input,
            route: &*route,
            layout,
            resources,
            census: self.reports.then(|| Mutex::new(Census::new(key))),
        };
        let folder = pending.as_ref().zip(output.path.as_deref());
        let folder =
            folder.map(|(pending, path)| Folder { pending, path, layout, format: output.format });
        let tallies = match routes {
            true => self.deliver(&dealer, folder, output)?,
            false => Vec::new(),
        };

        // The plan goes first: a folder that is published must not be left without it.
        if let Some((mut file, plan)) = plan_file.zip(plan) {
            file.write_uncounted(plan.text().as_bytes())?;
            file.finish()?;
        }
        if let Some((pending, path)) = pending.zip(output.path.as_deref()) {
            pending.publish()?;
            list(path, layout, &tallies, resources)?;
        }
        if let Some(census) = dealer.census {
            let report = Report {
                census: &census.into_inner().expect(POISON),
                layout,
                strategy: &self.scheme.strategy,
            };
            progress::stop();
            std::io::stderr().write_all(report.text().as_bytes())?;
        }
        Ok(())
    }

    /// Routes every record. Gives what each file of `folder` holds.
    fn deliver(
        &self,
        dealer: &Dealer,
        folder: Option<Folder>,
        output: &OutputOptions,
    ) -> Result<Vec<Tally>> {
        let names = dealer.input.kept_header();
        let header = &names.map_or(Vec::new(), header_line);
        let commands = self.shell.as_ref().map(|shell| Commands { shell, dealer, header });
        let print = |write: &dyn Fn(&mut Output) -> Result<()>| {
            let mut out = Output::create(output, dealer.resources)?;
            out.is_headless = dealer.input.is_headless && self.shell.is_none();
            write(&mut out)?;
            out.finish()
        };
        match (folder, commands) {
            (Some(folder), Some(commands)) => return commands.write(&folder),
            (Some(folder), None) => return files::write(dealer, &folder, header),
            (None, Some(commands)) => print(&|out| commands.print(out))?,
            (None, None) if self.tags => print(&|out| tag(dealer, header, out))?,
            (None, None) => dealer.run(false, |_, _, _, ()| Ok(()), |()| Ok(()))?,
        }
        Ok(Vec::new())
    }
}

#[derive(Default)]
struct Tagged {
    lines: Buffer,
    precedes_wait: bool,
}

impl Parcel for Tagged {
    fn weight(&self) -> usize {
        self.lines.weight()
    }
}

/// Prints each record behind its partition.
fn tag(dealer: &Dealer, header: &[u8], out: &mut Output) -> Result<()> {
    if !header.is_empty() {
        out.write_uncounted(&[b"partition\t", header].concat())?;
    }
    let render = |_: &mut _, block: &Block, parts: &[u32], tagged: &mut Tagged| {
        let (rows, lines) = (&block.rows, &mut tagged.lines);
        tagged.precedes_wait = block.precedes_wait();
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
    dealer.run(true, render, |tagged| {
        out.expect_more(!tagged.precedes_wait);
        out.write(&tagged.lines)
    })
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
