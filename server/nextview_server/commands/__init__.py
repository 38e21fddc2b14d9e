"""One module a subcommand. Each defines `command`, and imports what is slow to load inside it."""
