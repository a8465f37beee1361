"""One host loop, and its methods: self-play, fitting to records, and REINFORCE."""
