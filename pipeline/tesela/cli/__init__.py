"""The command line: `main` runs it, `app` gives each command its flags, `commands` do the work."""
