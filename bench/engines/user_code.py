"""The Python functions that fastmr, dask.bag and PySpark all run."""

SESSION_GAP = 1800


def words(line):
    for word in line.split():
        yield word, 1


def visits(line):
    fields = line.split()
    yield fields[0], int(fields[3][1:])


def count_sessions(times):
    count, last = 0, float("-inf")
    for time in times:
        count, last = count + (time - last > SESSION_GAP), time
    return count


def sessions(visitor, times):
    yield visitor, count_sessions(times)
