"""Finding samples of each letter on a page, and comparing them between hands."""
