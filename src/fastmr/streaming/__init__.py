"""`fastmr streaming`: Hadoop Streaming's command line, over the same engine."""

from __future__ import annotations

from fastmr.errors import FastmrError
from fastmr.outputs.telling import OUT_OF_MEMORY, tell
from fastmr.streaming.arguments import HELP, parse
from fastmr.streaming.exits import FAILED, INTERRUPTED, Refusal


def main(words: list[str]) -> int:
    """Run a job, and return the exit status that Hadoop would."""
    try:
        arguments = parse(words)
        if arguments.wants_help:
            print(HELP, end="")
        else:
            from fastmr.streaming.running import run

            run(arguments)
    except FastmrError as error:
        tell(str(error))
        return error.status if isinstance(error, Refusal) else FAILED
    except MemoryError:
        tell(OUT_OF_MEMORY)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
