"""The colours of pictures. The style sheet has the same ones."""

PAPER = (255, 255, 255)
INK = (33, 37, 43)
FAINT = (138, 135, 128)
AGREE = (20, 98, 163)
DIFFER = (200, 74, 22)
"""Blue and vermilion, which the common kinds of colour blindness keep apart."""
