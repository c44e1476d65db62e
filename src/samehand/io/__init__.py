"""Reading and writing other programs' formats: images, PDF, IIIF, ALTO and PAGE, tables."""
