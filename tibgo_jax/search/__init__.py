"""Evaluators, mctx's policies over the real rules, playouts and minimax."""
