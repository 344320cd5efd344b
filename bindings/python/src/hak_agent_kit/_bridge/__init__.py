"""The Python side of the host bridge. Nothing in it is public."""
