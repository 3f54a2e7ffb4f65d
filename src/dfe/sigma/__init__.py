"""Sigma documents as SQL conditions and correlations. No I/O."""
