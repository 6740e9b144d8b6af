"""PySpark's RDDs in local mode, which is how it runs Python functions."""

import operator
import os
import sys

from pyspark import SparkConf, SparkContext

from . import user_code
from .summaries import write_rows


def run(task):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": f"local[{task.cores}]",
        "spark.app.name": "bench",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": task.tmp,
        "spark.ui.enabled": "false",
    }
    with SparkContext(conf=SparkConf().setAll(settings.items())) as spark:
        lines = spark.textFile(task.path, task.cores)
        if task.job == "sessions":
            times = lines.flatMap(user_code.visits).groupByKey()
            pairs = times.mapValues(sorted).mapValues(user_code.count_sessions)
        else:
            pairs = lines.flatMap(user_code.words).reduceByKey(operator.add)
        write_rows(task, sorted(pairs.collect(), key=operator.itemgetter(0)))
