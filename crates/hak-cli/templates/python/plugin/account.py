"""Tools for accounts."""
