"""Helpers for the authors of tools."""
