"""Run the same tasks on a Dask cluster.

Dask places tasks and carries bytes. A task's runs stay in its worker's spill files, and only a
receipt goes to the client. The client cuts the keys into sections, and a task that is given a
section first fetches that range of keys from the workers that hold runs.

On workers: keeper, transfer, entry. On the client: calls, dataset, shares, running.
"""
