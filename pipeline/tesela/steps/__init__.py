"""One file for each step: it checks its outputs, joins the stages that do the work, and writes."""
