//! `mr-run`.

use std::ffi::OsString;

use anyhow::{Error, Result};
use clap::{ArgMatches, CommandFactory, Parser};

use super::options::ResourceArgs;
use super::reduce::ReduceArgs;
use super::{Tool, say};
use crate::job::{self, Engine, Job, cluster, local};
use crate::runtime::progress;
use crate::tools::reduce::Pairing;

/// Run a Hadoop Streaming job, here with no JVM or on a cluster. Each long option takes one dash
/// or two.
#[derive(Parser)]
#[command(name = Self::NAME, version, args_override_self = true, before_help = "\
Examples:
  mr-run -input logs -output out -mapper ./mapper.py -reducer ./reducer.py -numReduceTasks 4
  mr-run -input books -output counts -mapper 'mr-map --words' -reducer 'mr-reduce --count'
  mr-run -input employees.tsv -output out -mapper 'mr-map -f 4,3,5' -numReduceTasks 3 \\
    -partitioner 'mr-partition --tag -f 2 --range 20,30' -reducer 'mr-reduce --max 3'
  mr-run --engine hadoop -files mapper.py -input /data/logs -output out -mapper mapper.py")]
pub struct RunArgs {
    #[command(flatten)]
    job: job::Args,
    #[command(flatten)]
    resources: ResourceArgs,
}

/// Where both the combiner and the reducer are `mr-reduce`.
fn check_combiner(args: &job::Args) -> Result<()> {
    let [mut combining, mut reducing] = [&args.combiner, &args.reducer].map(job::commands);
    // A plain sort changes no result.
    for chain in [&mut combining, &mut reducing] {
        chain.retain(|words| *words != ["mr-sort"]);
    }
    let mut combiners =
        combining.iter().rev().map(|words| ReduceArgs::of_command(words)).enumerate();
    let combiner = combiners.find_map(|(later, combiner)| Some((later, combiner?)));
    let reducer = reducing.first().and_then(|words| ReduceArgs::of_command(words));
    let Some(((later, combiner), reducer)) = combiner.zip(reducer) else { return Ok(()) };
    let pairing = match later {
        1.. => Pairing::Indirect,
        0 if combining[..] == reducing[..1] => Pairing::Same,
        0 => Pairing::Direct,
    };
    reducer.check_behind(&combiner, pairing)
}

impl Tool for RunArgs {
    const NAME: &'static str = "mr-run";

    fn run(mut self, _: &ArgMatches) -> Result<()> {
        let shows_report = !self.resources.quiet || self.resources.stats;
        if let Some(duty) = self.job.duty {
            return cluster::run_in_task(duty, &self.job, &self.resources.start(Self::NAME));
        }
        job::adopt_variables(&mut self.job);
        job::check_steps(&self.job)?;
        check_combiner(&self.job)?;
        if self.job.dry_run {
            return cluster::print_command(&self.job);
        } else if self.job.engine == Engine::Hadoop {
            return cluster::submit(&self.job, !shows_report);
        }
        let job = Job::new(&self.job)?;
        let report = local::run(&job, &self.resources.start(Self::NAME))?;
        progress::stop();
        if shows_report {
            say(format_args!("{report}"));
        }
        Ok(())
    }

    fn arguments() -> Vec<OsString> {
        let words = cluster::task_arguments(std::env::args_os().collect());
        job::Args::normalize(Self::command(), words)
    }

    fn status(error: &Error) -> u8 {
        job::exit_status(error)
    }
}
