//! The files and archives that each task finds in its folder.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::listing::local_path;
use super::{Args, Chain, Properties};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shipped {
    /// A path or URI, without its `#NAME`. A local one exists, and may be a folder.
    pub source: String,
    /// Its name in the task's folder: one plain component, which nothing else shipped has.
    pub name: String,
    /// An archive, whose contents go into a folder of that name.
    pub unpack: bool,
}

impl Shipped {
    pub(super) fn list(args: &Args, properties: &Properties) -> Result<Vec<Self>> {
        let mut wanted = Vec::new();
        for path in &args.file {
            wanted.push(Self::new(path, None, false)?);
        }
        for (kind, mut lists) in [
            ("files", [&args.files[..], &args.cache_files].concat()),
            ("archives", [&args.archives[..], &args.cache_archives].concat()),
        ] {
            lists.extend(properties.get(&format!("tmp{kind}"))?);
            lists.extend(properties.get(&format!("mapreduce.job.cache.{kind}"))?);
            for item in lists.iter().flat_map(|list| list.split_terminator(',')) {
                let (source, name) =
                    item.split_once('#').map_or((item, None), |(s, n)| (s, Some(n)));
                wanted.push(Self::new(source, name, kind == "archives")?);
            }
        }

        let mut shipped: Vec<Self> = Vec::new();
        for new in wanted {
            match shipped.iter().find(|old| old.name == new.name) {
                None => shipped.push(new),
                Some(old) => ensure!(
                    *old == new
                        || (old.unpack == new.unpack && same_file(&old.source, &new.source)),
                    "{} and {} would both be shipped as {}: rename one with -files PATH#NAME",
                    old.source,
                    new.source,
                    new.name
                ),
            }
        }
        Ok(shipped)
    }

    fn new(source: &str, name: Option<&str>, unpack: bool) -> Result<Self> {
        if let Some(path) = local_path(source) {
            fs::metadata(path).with_context(|| format!("cannot ship {source:?}"))?;
        }
        let name = name.or_else(|| base_name(source)).unwrap_or_default();
        ensure!(
            base_name(name) == Some(name),
            "cannot ship {source} as {name:?}: give it a plain name with PATH#NAME"
        );
        Ok(Self { source: source.to_owned(), name: name.to_owned(), unpack })
    }
}

/// A program that `-file` ships is called by its name in the task's folder.
pub fn use_shipped_programs(chain: &mut Chain, files: &[String]) {
    for program in chain.commands.iter_mut().map(|words| &mut words[0]) {
        let file = files.iter().find(|file| same_file(file, program));
        if let Some(name) = file.and_then(|file| base_name(file)) {
            name.clone_into(program);
        }
    }
}

fn base_name(path: &str) -> Option<&str> {
    Path::new(path).file_name()?.to_str()
}

fn same_file(a: &str, b: &str) -> bool {
    let real = |uri| fs::canonicalize(local_path(uri)?).ok();
    real(a).is_some_and(|a| Some(a) == real(b))
}

#[cfg(test)]
mod tests {
    use crate::job::{Step, test_job};

    const FILES: &str = "tests/data/streaming/files";

    #[test]
    fn names() {
        let line = format!(
            "-files {FILES}/sum.awk,{FILES}/tools#kit,hdfs://nn/x -archives {FILES}/tools.zip \
             -file ./{FILES}/sum.awk"
        );
        let shipped = test_job(&line).unwrap().shipped;
        let names: Vec<_> = shipped.iter().map(|s| (s.name.as_str(), s.unpack)).collect();
        assert_eq!(names, [("sum.awk", false), ("kit", false), ("x", false), ("tools.zip", true)]);
    }

    #[test]
    fn absent_clashing_and_escaping_names_are_refused() {
        for (files, message) in [
            ("absent.py".into(), "cannot ship \"absent.py\""),
            (format!("{FILES}/sum.awk#a,{FILES}/show.sh#a"), "both be shipped as a"),
            (format!("{FILES}/sum.awk#../a"), "a plain name"),
            (format!("{FILES}/sum.awk#"), "a plain name"),
        ] {
            let error = test_job(&format!("-files {files}")).unwrap_err();
            assert!(error.to_string().contains(message), "{error}");
        }
    }

    #[test]
    fn a_shipped_program_loses_its_folder() {
        let line = format!("-mapper 'cat | ./{FILES}/show.sh' -file {FILES}/show.sh");
        let Step::Commands(chain) = test_job(&line).unwrap().map.step else {
            panic!("not a command");
        };
        assert_eq!(chain.commands, [["cat"], ["show.sh"]]);
    }
}
