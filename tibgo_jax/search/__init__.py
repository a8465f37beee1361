"""Evaluators, and mctx's policies over the real rules."""
