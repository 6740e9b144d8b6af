"""Race fastmr against other tools, check that their outputs agree, and report the figures."""

import argparse
import json
import sys
from pathlib import Path

from . import race, report
from .shapes import Unavailable
from .workloads import GROUPS, OWN_JOBS, Workload, on_own_file

Selection = list[tuple[str, str, Workload]]  # Group, name and workload.

EXAMPLES = """examples:
  python -m bench                                 the headline workloads
  python -m bench features --scale 0.1            a group, on a tenth of the data
  python -m bench prose sort --only-fastmr        two workloads, without their peers
  python -m bench --file books.txt --job wordcount
  python -m bench --report --json figures.json --markdown tables.md --chart chart.svg

The exit status is 1 if an engine fails or outputs differ; a missed target is only reported."""


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    selection = _select(parser, options)
    results = {"groups": {}}
    if options.json and options.json.exists():
        results = json.loads(options.json.read_text())
    elif options.report:
        parser.error("--report needs the --json file of an earlier run")
    options.data.mkdir(parents=True, exist_ok=True)
    if options.list or options.generate:
        _list_inputs(selection, options)
        return 0
    failed = _print_rows(
        _saved_rows(results) if options.report else _race(selection, options, results)
    )
    if options.markdown:
        options.markdown.write_text(report.markdown(results))
    if options.chart:
        _draw_chart(results, options.chart)
    return int(failed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"a workload, or {', '.join(GROUPS)} or all")
    add("--list", action="store_true", help="list the workloads and their inputs")
    add("--generate", action="store_true", help="only make the inputs")
    add("--scale", type=float, default=1.0, help="multiply the inputs' sizes by this")
    add("--runs", type=int, default=3, help="rounds to take medians of (default: 3)")
    add("--only-fastmr", action="store_true", help="run no peers, and so compare no outputs")
    add("--data", type=Path, default=Path(__file__).parent / "data", help="where inputs are kept")
    add("--file", type=Path, help="race on your own text, or table of a key and a number")
    add("--job", choices=OWN_JOBS, default="wordcount", help="what to run on --file")
    add("--json", type=Path, help="keep the figures here, beside those of earlier runs")
    add("--report", action="store_true", help="run nothing, and show the figures in --json")
    add("--markdown", type=Path, help="write the tables here")
    add("--chart", type=Path, help="draw the headline figures in this .svg or .png")
    return parser


def _select(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Selection:
    if options.file:
        if not options.file.is_file():
            parser.error(f"{options.file} is not a file")
        workload = on_own_file(options.file.resolve(), options.job)
        return [("your files", workload.title, workload)]
    everything = [(group, *item) for group in GROUPS for item in GROUPS[group].items()]
    names = set(options.names or ["all" if options.list else "headline"])
    if unknown := names - {"all", *GROUPS, *(name for _, name, _ in everything)}:
        parser.error(f"no workload is named {', '.join(sorted(unknown))}; see --list")
    return [entry for entry in everything if names & {"all", *entry[:2]}]


def _list_inputs(selection: Selection, options: argparse.Namespace) -> None:
    for group, name, workload in selection:
        inputs = dict.fromkeys(entrant.data for entrant in workload.entrants)
        files = ", ".join(data.name(options.scale) for data in inputs)
        print(f"{group:10}{name:22}{workload.title:27}{files}", flush=True)
        try:
            for data in inputs if options.generate else ():
                data.make(options.data, options.scale)
        except Unavailable as reason:
            print(f"    skipped: {reason}")


def _race(selection: Selection, options: argparse.Namespace, results: dict):
    """Yield each workload's group and row as it finishes, and keep them in `results`."""
    results |= {"machine": report.machine(), "versions": report.versions()}
    print(results["machine"], results["versions"], sep="\n")
    settings = race.Settings(
        options.data.resolve(), options.scale, options.runs, options.only_fastmr
    )
    for group, name, workload in selection:
        row = race.run(workload, settings)
        if options.only_fastmr and not workload.solo:
            group += ", without peers"  # Must not replace the figures of a race.
        results["groups"].setdefault(group, {})[name] = row
        if options.json:
            options.json.write_text(json.dumps(results, indent=1) + "\n")
        yield group, row


def _saved_rows(results: dict):
    return ((group, row) for group, rows in results["groups"].items() for row in rows.values())


def _print_rows(rows) -> bool:
    """Print rows under their headings, and tell whether any failed."""
    last_heading, failed = None, False
    for group, row in rows:
        heading = f"\n{group}\n{report.terminal_heading(row)}"
        if heading != last_heading:
            print(last_heading := heading)
        print(*report.terminal_lines(row), sep="\n", flush=True)
        failed |= bool(row["faults"])
    return failed


def _draw_chart(results: dict, path: Path) -> None:
    from . import chart  # matplotlib takes a second to import.

    rows = list(filter(chart.can_draw, results["groups"].get("headline", {}).values()))
    if not rows:
        sys.exit("There is nothing to chart: no headline workload has run against its peers.")
    chart.draw(rows, results["machine"], path)


if __name__ == "__main__":
    sys.exit(main())
