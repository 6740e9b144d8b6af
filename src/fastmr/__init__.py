"""MapReduce for large text files on one machine."""

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastmr.context import task
    from fastmr.errors import FastmrError, FastmrWarning, InputError, JobError
    from fastmr.inputs.records import records
    from fastmr.job import Job
    from fastmr.jobs import Average, NumberWords, Total, WordCount
    from fastmr.mappers.batches import Batch
    from fastmr.mappers.fields import Fields
    from fastmr.mappers.json import Json
    from fastmr.mappers.lines import Lines
    from fastmr.mappers.regex import Regex
    from fastmr.mappers.words import Words
    from fastmr.readers import Csv, JsonLines, WholeFiles
    from fastmr.reducers import Count, CountDistinct, First, Max, Mean, Median, Min, Sum
    from fastmr.result import Result, join

# Each module is loaded when one of its names is first used, so that a small job, or a worker
# process, pays only for what it needs.
_MODULES = {
    "context": "task",
    "errors": "FastmrError FastmrWarning InputError JobError",
    "inputs.records": "records",
    "job": "Job",
    "jobs": "Average NumberWords Total WordCount",
    "mappers.batches": "Batch",
    "mappers.fields": "Fields",
    "mappers.json": "Json",
    "mappers.lines": "Lines",
    "mappers.regex": "Regex",
    "mappers.words": "Words",
    "readers": "Csv JsonLines WholeFiles",
    "reducers": "Count CountDistinct First Max Mean Median Min Sum",
    "result": "Result join",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = [
    "Average",
    "Batch",
    "Count",
    "CountDistinct",
    "Csv",
    "FastmrError",
    "FastmrWarning",
    "Fields",
    "First",
    "InputError",
    "Job",
    "JobError",
    "Json",
    "JsonLines",
    "Lines",
    "Max",
    "Mean",
    "Median",
    "Min",
    "NumberWords",
    "Regex",
    "Result",
    "Sum",
    "Total",
    "WholeFiles",
    "WordCount",
    "Words",
    "join",
    "records",
    "task",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'fastmr' has no attribute {name!r}")
        module = __import__(f"fastmr.{_HOMES[name]}", fromlist=[name])
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
