"""From descriptors to vectors, and from their distances to evidence."""
