//! The files that go to the cluster with a job.
//!
//! Hadoop parses their paths as URIs, and YARN writes their names into a shell script. So a path
//! with any special character is sent by way of a link with a plain name, and gets its own name
//! back in the task.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{self, Path};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use tempfile::TempDir;

use crate::exec::OUR_TOOLS;
use crate::job::listing::local_path;
use crate::job::{Args, Properties, Shipped};

/// A larger file is not taken for a script.
const LARGEST_SCRIPT: u64 = 1 << 20;

#[derive(Default)]
pub struct Cargo {
    /// For Hadoop's `-files` and `-archives`.
    pub files: Vec<String>,
    pub archives: Vec<String>,
    /// For its `-file`, which puts them on the class path.
    pub java: Vec<String>,
    /// `PLAIN=NAME`, for each file that the task must rename.
    pub renames: Vec<String>,
    /// Those of our tools that shipped scripts mention.
    pub tools: Vec<&'static str>,
    pub links: Option<TempDir>,
    names: Vec<String>,
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "/._-+=@".contains(character)
}

pub fn tools_named_in(text: &[u8]) -> impl Iterator<Item = &'static str> {
    OUR_TOOLS.into_iter().filter(move |tool| text.contains_str(tool))
}

impl Cargo {
    /// The user's own files.
    pub fn new(args: &Args) -> Result<Self> {
        let is_java = |path: &String| path.ends_with(".jar") || path.ends_with(".class");
        let (java, file) = args.file.iter().cloned().partition(is_java);
        let mut cargo = Self { java, ..Self::default() };
        // The older options, like the properties, name files on the cluster.
        let local =
            Args { file, cache_files: Vec::new(), cache_archives: Vec::new(), ..args.clone() };
        for shipped in Shipped::list(&local, &Properties::default())? {
            let is_small = |path: &&str| {
                fs::metadata(path)
                    .is_ok_and(|found| found.is_file() && found.len() <= LARGEST_SCRIPT)
            };
            if let Some(script) = local_path(&shipped.source).filter(is_small) {
                cargo.tools.extend(tools_named_in(
                    &fs::read(script).with_context(|| format!("cannot ship {script}"))?,
                ));
            }
            cargo.add(shipped)?;
        }
        Ok(cargo)
    }

    /// Adds one of our programs, unless the user ships a file of that name.
    pub fn add_program(&mut self, name: &str, folder: &Path) -> Result<()> {
        if self.names.iter().any(|taken| taken == name) {
            return Ok(());
        }
        let path = folder.join(name);
        ensure!(
            path.is_file(),
            "cannot ship {name}: it is not in {} (--ship-from names another folder)",
            folder.display()
        );
        let source = path.to_str().context("the path of our programs is not UTF-8")?.into();
        self.add(Shipped { source, name: name.into(), unpack: false })
    }

    fn add(&mut self, Shipped { mut source, name, unpack }: Shipped) -> Result<()> {
        let number = self.names.len();
        if let Some(path) = local_path(&source) {
            let mut path = path::absolute(path)?;
            if !path.to_string_lossy().chars().all(is_plain) {
                let links = match &self.links {
                    Some(links) => links,
                    None => self.links.insert(TempDir::with_prefix("mr-run-")?),
                };
                // An archive is known by its suffix.
                let plain = path
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .replace(|c| !is_plain(c), "_");
                let link = links.path().join(format!("{number}-{plain}"));
                symlink(&path, &link)?;
                path = link;
            }
            source = format!("file://{}", path.display());
        }
        if !name.chars().all(is_plain) {
            self.renames.push(format!("mr-file-{number}={name}"));
            source += &format!("#mr-file-{number}");
        } else if !source.ends_with(&format!("/{name}")) {
            source += &format!("#{name}");
        }
        if unpack { &mut self.archives } else { &mut self.files }.push(source);
        self.names.push(name);
        Ok(())
    }
}
