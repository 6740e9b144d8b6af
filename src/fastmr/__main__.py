"""`python -m fastmr` is the `fastmr` command."""

from fastmr.cli import main

main()
