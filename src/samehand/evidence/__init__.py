"""Likelihood ratios for one run: whom they are relative to, and how they hold up."""
