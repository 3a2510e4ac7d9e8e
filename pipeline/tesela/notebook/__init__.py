"""Results as a notebook wants them: DataFrames, Datasets, HTML tables and Matplotlib pictures."""
