"""HTML reports and pictures, from the results of the verbs."""
