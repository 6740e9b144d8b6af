"""fastmr and its peers. Each module's `run(task)` is the whole of a timed Python process."""
