"""Run a command and print its exit status, wall time, CPU time and largest process's peak.

This is a program of its own because a child's `ru_maxrss` starts from its launcher's peak, and a
bare interpreter's is lower than anything that we measure.
"""

import os
import sys
import time

RSS_UNIT = 1 if sys.platform == "darwin" else 1024

if __name__ == "__main__":
    output_to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    start = time.perf_counter()
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=output_to_stderr)
    _, status, usage = os.wait4(child, 0)
    wall = time.perf_counter() - start
    cpu = usage.ru_utime + usage.ru_stime
    print(os.waitstatus_to_exitcode(status), wall, cpu, usage.ru_maxrss * RSS_UNIT)
