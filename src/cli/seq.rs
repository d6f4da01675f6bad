//! `mr-seq`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgMatches, Args, Parser, Subcommand, ValueHint};

use super::Tool;
use super::options::{ResourceArgs, check_seq_output};
use crate::format::codec::Codec;
use crate::format::seq::Mode;
use crate::tools::seq::{self, Pack};

/// Keep many small files in one SequenceFile, and look into SequenceFiles.
#[derive(Parser)]
#[command(name = Self::NAME, version, propagate_version = true, before_help = "\
Examples:
  mr-seq pack -o books.seq --compress zstd --dedupe books/
  mr-map --words books.seq | mr-reduce --count    # as over the folder
  mr-seq list books.seq
  mr-seq unpack -o restored books.seq
  mr-seq info part-r-00000")]
pub struct SeqArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Store every file verbatim, hidden ones too
    Pack(PackArgs),
    /// Restore the files, never outside DIR or over an existing file
    Unpack {
        /// The folder to restore them in; it is made if need be
        #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        output: PathBuf,
        #[command(flatten)]
        read: ReadArgs,
    },
    /// Print each packed file's path, size and MD5
    List(ReadArgs),
    /// Print any SequenceFile's classes, codec, metadata and record count
    Info(ReadArgs),
}

#[derive(Args)]
#[command(args_override_self = true)]
struct PackArgs {
    /// Files or folders
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Write here, whole or not at all; - is standard output
    #[arg(short, long, value_name = "OUT.seq")]
    output: PathBuf,
    /// Leave out repeated contents, and print each path with the one that has its content
    #[arg(long)]
    dedupe: bool,
    /// As --dedupe, and leave out what is packed in OLD.seq too; repeats
    #[arg(long, value_name = "OLD.seq")]
    dedupe_against: Vec<PathBuf>,
    /// The codec inside the file
    #[arg(long, value_name = "CODEC", ignore_case = true)]
    compress: Option<Codec>,
    /// What is compressed [default: block with --compress, else none]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    seq_mode: Option<Mode>,
    #[command(flatten)]
    resources: ResourceArgs,
}

#[derive(Args)]
struct ReadArgs {
    /// SequenceFiles; none, or -, is standard input
    #[arg(value_name = "FILE", value_hint = ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    resources: ResourceArgs,
}

impl Tool for SeqArgs {
    const NAME: &'static str = "mr-seq";

    fn run(self, _: &ArgMatches) -> Result<()> {
        match self.action {
            Action::Pack(args) => {
                check_seq_output(Some(&args.output), args.compress, args.seq_mode)?;
                let pack = Pack {
                    paths: args.paths,
                    output: args.output,
                    dedupes: args.dedupe || !args.dedupe_against.is_empty(),
                    earlier: args.dedupe_against,
                    codec: args.compress,
                    mode: args.seq_mode,
                };
                pack.run(&args.resources.start(Self::NAME))
            }
            Action::Unpack { output, read } => {
                seq::unpack(&read.files, &output, &read.resources.start(Self::NAME))
            }
            Action::List(read) => seq::list(&read.files, &read.resources.start(Self::NAME)),
            Action::Info(read) => seq::info(&read.files, &read.resources.start(Self::NAME)),
        }
    }
}
