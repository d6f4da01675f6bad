"""mr-run: each kind of step, format and partitioner, against Hadoop."""

from dataclasses import replace

from ...model import ANY_ORDER, Case, Check
from ..hadoop import HIGHEST, job, on_both

LIB = "org.apache.hadoop.mapred.lib"
PAIRS = "mr-map -f 7,5"
BY_FIELDS = (
    "-D stream.num.map.output.key.fields=2 "
    "-D mapreduce.partition.keypartitioner.options=-k1,1 "
    "-D mapreduce.partition.keycomparator.options='-k1,1 -k2,2nr' "
    f"-D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator "
    f"-partitioner {LIB}.KeyFieldBasedPartitioner"
)
SELECTION = (
    "-D mapreduce.fieldsel.map.output.key.value.fields.spec=5:3 "
    "-inputformat org.apache.hadoop.mapred.KeyValueTextInputFormat"
)
GZIP = (
    "-D mapreduce.output.fileoutputformat.compress=true "
    "-D mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec"
)
N_LINES = (
    "-D mapreduce.input.lineinputformat.linespermap=100000 "
    f"-D stream.map.input.ignoreKey=true -inputformat {LIB}.NLineInputFormat"
)
SEQ_OUT = "-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat"
AGGREGATES = """mr-map -e 'concat("LongValueSum:", $7)' -f 5"""
TAG = "-partitioner 'mr-partition --tag'"


def run(name: str, options: str, ours_only: str = "", check: Check = ANY_ORDER) -> Case:
    case = on_both(name, "staff.tsv", options, check)
    return replace(case, ours=f"{case.ours} {ours_only}")


CASES = [
    run("map-only", job(PAIRS, "", reducers=0)),
    run("combiner", job(PAIRS, HIGHEST, HIGHEST)),
    run("reducers-100", job(PAIRS, HIGHEST, reducers=100)),
    run("aggregate", job(AGGREGATES, "aggregate")),
    run("key-fields", f"{BY_FIELDS} {job(PAIRS, 'mr-reduce --first 2')}"),
    run("field-selection", f"{SELECTION} {job(f'{LIB}.FieldSelectionMapReduce', HIGHEST)}"),
    run("n-lines", f"{N_LINES} {job(PAIRS, HIGHEST)}"),
    run("gzip", f"{GZIP} {job(PAIRS, 'cat')}"),
    run("seq-out", f"""{SEQ_OUT} {job(PAIRS, "cat", reducers=1)} && mv "$OUT"/part-00000{{,.seq}}"""),
    run("typedbytes", f"-io typedbytes {job('cat', 'cat')}"),
    run("rawbytes", f"-io rawbytes {job('cat', 'cat')} -outputformat {LIB}.NullOutputFormat"),
    run("keyonlytext", f"-io keyonlytext {job('cat', 'cat')}"),
    *(
        replace(run(name, job(PAIRS, HIGHEST), ours), nearest="the job without it")
        for name, ours in {
            "partitioner": TAG,
            "shuffle-values": "--shuffle-values",
            "spill": "-S 8M --compress-temp",
        }.items()
    ),
]  # fmt: skip
