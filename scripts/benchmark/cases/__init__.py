"""The cases, a module per subject. Each module is a group on the command line."""

from ..model import Case
from . import (
    codecs,
    columns,
    csv,
    hadoop,
    joining,
    mapping,
    numbers,
    options,
    partitioning,
    paths,
    pipelines,
    queries,
    reducing,
    sequence_files,
    shapes,
    sorting,
    startup,
    text,
)

GROUPS: dict[str, list[Case]] = {
    "sort": sorting.CASES,
    "reduce": reducing.CASES,
    "map": mapping.CASES,
    "partition": partitioning.CASES,
    "join": joining.CASES,
    "pipelines": pipelines.CASES,
    "csv": csv.CASES,
    "codecs": codecs.CASES,
    "seq": sequence_files.CASES,
    "hadoop": hadoop.CASES,
    "startup": startup.CASES,
    "paths": paths.CASES,
    "shapes": shapes.CASES,
    "text": text.CASES,
    "queries": queries.CASES,
    "columns": columns.CASES,
    "numbers": numbers.CASES,
    "options": options.CASES,
}
