"""The native kernels. Python code reaches them through `fastmr._core`."""
