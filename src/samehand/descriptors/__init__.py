"""From ink to histograms that describe a hand."""
