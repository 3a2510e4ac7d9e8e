"""The algorithms, each from a task to a fit. `dispatch.py` picks one, and its device.

The others import without pydantic, so that the GPU's tests run where it is not installed.
"""
