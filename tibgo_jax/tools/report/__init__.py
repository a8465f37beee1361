"""`tibgo report`: runs, rated and drawn on one page."""
