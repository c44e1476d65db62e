"""Finding, decoding and labelling pages."""
