"""Fitting models and networks to labelled pages."""
