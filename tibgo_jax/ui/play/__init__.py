"""A person against a player: in the browser, the terminal or a notebook."""
