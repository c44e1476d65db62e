"""IIIF: manifests of Presentation API 2 and 3, and images from Image API 1.1, 2 and 3."""

from samehand.io.iiif.canvas import Canvas, Painting

__all__ = ["Canvas", "Painting"]
