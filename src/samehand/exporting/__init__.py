"""Writing hands as TEI, PAGE, ALTO and IIIF annotations."""
