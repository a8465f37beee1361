"""`tibgo bench`: each part of self-play, timed beside its peer."""
