"""MapReduce for large text files on one machine."""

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

__version__ = "0.1.0"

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
