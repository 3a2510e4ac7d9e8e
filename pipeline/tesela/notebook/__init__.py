"""Results as a notebook wants them: DataFrames, HTML tables and Matplotlib pictures."""
