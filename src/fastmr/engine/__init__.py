"""The map task and the reduce task, the runs between them, and the ways to schedule them."""
