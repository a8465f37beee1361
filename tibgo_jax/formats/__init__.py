"""The Go world's formats: SGF and GTP."""
