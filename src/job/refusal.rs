//! What a job may ask of Hadoop and not of us.

use anyhow::{Error, Result, anyhow};

use super::Properties;
use super::renamed::old_name;
use crate::format::codec::Codec;

/// Properties that would change the result, each with the value at which it changes nothing.
#[rustfmt::skip]
const NOT_IMPLEMENTED: &[(&str, &str)] = &[
    ("mapred.map.runner.class", "org.apache.hadoop.mapred.MapRunner"),
    ("mapred.mapper.new-api", "false"),
    ("mapred.output.committer.class", "org.apache.hadoop.mapred.FileOutputCommitter"),
    ("mapred.reducer.new-api", "false"),
    ("mapreduce.input.fileinputformat.inputdir", ""),
    ("mapreduce.input.linerecordreader.line.maxlength", "2147483647"),
    ("mapreduce.input.pathFilter.class", ""),
    ("mapreduce.job.combine.class", ""),
    ("mapreduce.job.combiner.group.comparator.class", ""),
    ("mapreduce.job.inputformat.class", ""),
    ("mapreduce.job.map.class", ""),
    ("mapreduce.job.output.group.comparator.class", ""),
    ("mapreduce.job.outputformat.class", ""),
    ("mapreduce.job.partitioner.class", ""),
    ("mapreduce.job.reduce.class", ""),
    ("mapreduce.job.working.dir", ""),
    ("mapreduce.map.failures.maxpercent", "0"),
    ("mapreduce.map.skip.maxrecords", "0"),
    ("mapreduce.reduce.failures.maxpercent", "0"),
    ("mapreduce.reduce.skip.maxgroups", "0"),
    ("stream.io.identifier.resolver.class", "org.apache.hadoop.streaming.io.IdentifierResolver"),
];

/// The error for `what`: an option, a property or a class, by name.
pub fn refuse(what: impl std::fmt::Display) -> Error {
    anyhow!("{what} is not implemented here; it needs Hadoop itself (--engine hadoop)")
}

pub fn check_properties(properties: &Properties) -> Result<()> {
    for (name, harmless) in NOT_IMPLEMENTED {
        if properties.word(name)?.is_some_and(|value| value != *harmless) {
            return Err(match old_name(name) {
                Some(old) => refuse(format!("the property {name} (or {old})")),
                None => refuse(format!("the property {name}")),
            });
        }
    }
    // A codec that we lack would leave its files to be read as text.
    let codecs = properties.get("io.compression.codecs")?.unwrap_or_default();
    for class in codecs.split(',').map(str::trim).filter(|class| !class.is_empty()) {
        codec(class)?;
    }
    Ok(())
}

pub fn codec(class: &str) -> Result<Codec> {
    Codec::from_hadoop_class(class).ok_or_else(|| refuse(format!("the codec {class}")))
}

#[cfg(test)]
mod tests {
    use crate::job::test_job;

    #[test]
    fn refusals_name_what_was_typed() {
        for (option, name, value) in [
            ("-D ", "mapred.output.value.groupfn.class", "=x.Y"),
            ("-D ", "mapreduce.map.failures.maxpercent", "=5"),
            ("-D io.compression.codecs=", "com.example.Codec", ""),
            ("-D mapred.output.compress=true -D mapred.output.compression.codec=", "x.Y", ""),
            ("-D mapred.output.key.comparator.class=", "com.example.Order", ""),
            ("-D mapred.partitioner.class=", "Mine", ""),
            ("-D mapred.output.key.class=", "com.example.Key", ""),
            ("-mapper ", "org.apache.hadoop.mapred.lib.RegexMapper", ""),
            ("-reducer ", "org.apache.hadoop.mapred.lib.LongSumReducer", ""),
            ("-partitioner ", "org.apache.hadoop.mapred.lib.BinaryPartitioner", ""),
            ("-inputformat ", "com.example.TextInputFormat", ""),
            ("-outputformat ", "org.apache.hadoop.mapred.MapFileOutputFormat", ""),
            ("", "-inputreader", " StreamXmlRecordReader"),
        ] {
            let error = test_job(&format!("{option}{name}{value} -mapper cat")).unwrap_err();
            let message = format!("{error:#}");
            assert!(message.contains(name) && message.contains("not implemented"), "{message}");
        }
    }

    #[test]
    fn tuning_and_harmless_values_pass() {
        test_job(
            "-D mapreduce.map.skip.maxrecords=0 -D mapreduce.task.io.sort.mb=9 -libjars a.jar",
        )
        .unwrap();
    }
}
