"""The versions of the descriptors, the code from ink to counts."""

DESCRIPTOR_VERSIONS = {"default": 1, "olbp": 1}
"""By method. Raise one whenever its descriptor's values change, which a test will point out.

Every model and collection of that method then has to be made again, so do it only for a real gain.
The code from pixels to ink has its own `READER_VERSION`, and raising that strands nothing.
"""
