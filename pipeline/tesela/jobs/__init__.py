"""Jobs of several steps or scenes: which steps are due, and which outputs are ours to replace."""
