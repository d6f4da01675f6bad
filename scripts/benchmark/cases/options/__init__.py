"""Every option that does work on data, on about 100 MB. `--untimed` names any other."""

from dataclasses import replace

from . import (
    common,
    joining,
    mapping,
    packing,
    partitioning,
    reducing,
    running,
    sorting,
)

TOOLS = {
    "map": mapping,
    "sort": sorting,
    "reduce": reducing,
    "partition": partitioning,
    "join": joining,
    "seq": packing,
    "run": running,
    "io": common,
}

CASES = [
    replace(case, name=f"opt-{tool}-{case.name}")
    for tool, module in TOOLS.items()
    for case in module.CASES
]
