"""Averages of lines such as 张三78, under subject titles: fastmr run averages.py data/subjects.txt

The titles do not match, so they are counted and passed over.
"""

import fastmr as fm

marks = fm.Regex(r"^\s*(?P<name>\D+?)\s*(?P<mark>-?\d\S*)\s*$", key="name", value="mark")
job = fm.Job(marks, fm.Mean())
