"""Jobs that are run again: which outputs are ours, which steps are due, and many scenes."""
