"""Sessions per visitor in a web server's log: fastmr run sessions.py data/access.log"""

from datetime import datetime

import fastmr as fm

PAUSE = 30 * 60  # So many seconds without a request end a session.


def visits(line):
    visitor, _, _, time, zone, _ = line.split(maxsplit=5)
    yield visitor, datetime.strptime(time + zone, "[%d/%b/%Y:%H:%M:%S%z]").timestamp()


def sessions(visitor, times):
    count, last = 0, float("-inf")
    for time in times:
        count, last = count + (time - last > PAUSE), time
    yield visitor, count


job = fm.Job(visits, sessions, sort_values=True)
