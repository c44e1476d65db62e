"""Indexing pages into a collection, and looking after it."""
