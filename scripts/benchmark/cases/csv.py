"""CSV input, with and without quoted fields."""

from dataclasses import replace

from ..model import Case
from ..peers import tsv_utils
from .reducing import FEW_GROUPS, FEW_GROUPS_QUERIES


def summarise(name: str, file: str) -> Case:
    by_conversion = tsv_utils(
        "csv2tsv $IN | tsv-summarize -H -g 6 --count --max 5 --mean 5 | tail -n +2"
    )
    return replace(
        FEW_GROUPS,
        name=name,
        input=file,
        ours="mr-reduce --drop-header -g dept --count --max salary --mean salary $IN",
        rivals=[*FEW_GROUPS_QUERIES, by_conversion],
        target=2,
    )


CASES = [summarise("csv-plain", "employees.csv"), summarise("csv-quoted", "quoted.csv")]
