"""The tools, in a package for each category."""
