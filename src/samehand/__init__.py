"""Tells who wrote a page of handwriting, how sure that is, and why."""
