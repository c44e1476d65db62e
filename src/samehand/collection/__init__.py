"""The store: pages, labels, thumbnails and vectors in one folder."""
