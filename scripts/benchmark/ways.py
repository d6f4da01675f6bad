"""Other ways for a case's input to reach its command. Each gives `None` for a case that
cannot go that way."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from shlex import quote

from .inputs import FEW_ROWS, FOLDER, INPUTS
from .model import ANY_ORDER, Case, Rival

# One task, whose lines pass as they are: none gains a TAB.
ONE_MAP_TASK = (
    "-numReduceTasks 0 -D stream.map.output=keyonlytext "
    f"-D mapreduce.input.fileinputformat.split.minsize={2**40}"
)


def without(case: Case, *peers: str) -> list[Rival]:
    return [rival for rival in case.rivals if rival.peer not in peers]


def is_filter(case: Case) -> bool:
    """It reads its input once, and would as soon read standard input."""
    is_table = case.input in INPUTS and INPUTS[case.input].files == 1
    is_job = case.ours.startswith(("mr-run", "mr-seq")) or "--exec" in case.ours
    is_plain = not (
        case.piped or case.one_file or is_job or case.input.endswith(".csv")
    )
    return is_table and is_plain and case.ours.count("$IN") == 1


def from_pipe(case: Case) -> Case | None:
    # Embedded ClickHouse does not read a pipe.
    piped = replace(case, rivals=without(case, "ClickHouse"), piped=True)
    return piped if is_filter(case) else None


def from_folder(case: Case) -> Case | None:
    folder = case.input + FOLDER
    if folder not in INPUTS or "$IN" not in case.ours or case.one_file:
        return None
    # ClickHouse takes files in no set order, and Hadoop takes many minutes.
    unfit = ["Hadoop", "ClickHouse"] if case.check.exact else ["Hadoop"]
    return replace(case, input=folder, rivals=without(case, *unfit))


def inside(launcher: str) -> Callable[[Case], Case | None]:
    def way(case: Case) -> Case | None:
        step = quote(case.ours.replace("$IN", "-"))
        launched = replace(case, ours=f"export STEP={step}; {launcher}", memory=None)
        is_fit = is_filter(case) and '-o "$OUT"' not in case.ours
        return launched if is_fit else None

    return way


def often(command: str, times: int) -> str:
    """The outputs are thrown away, so only the status is checked."""
    once = command.replace("$OUT", "$MADE/$$-$n")
    return f"for n in {{1..{times}}}; do {{ {once}; }} >/dev/null || exit; done"


def on_13_rows(case: Case) -> Case | None:
    """Against as many `cat` as we name programs, as start-up is all that there is."""
    if case.input + FEW_ROWS not in INPUTS or case.piped:
        return None
    cats = "cat $IN" + " | cat" * (case.ours.count("mr-") - 1)
    return replace(
        case,
        input=case.input + FEW_ROWS,
        other=case.other and case.other + FEW_ROWS,
        ours=often(case.ours, 20),
        rivals=[Rival("coreutils", often(cats, 20))],
        check=ANY_ORDER,
        target=0.5,
        nearest="cat",
    )


WAYS: dict[str, Callable[[Case], Case | None]] = {
    "pipe": from_pipe,
    "folder": from_folder,
    "exec": inside('mr-map --exec "$STEP" $IN'),
    "run": inside(
        f'mr-run -q {ONE_MAP_TASK} -input $IN -output "$OUT.job" '
        """-mapper "bash -c 'eval \\"\\$STEP\\"'" """
    ),
    "13-rows": on_13_rows,
}


def via(way: str, cases: Iterable[Case]) -> list[Case]:
    sent = filter(None, map(WAYS[way], cases))
    return [
        replace(case, name=f"{way}-{case.name}", target=min(case.target, 1))
        for case in sent
    ]
