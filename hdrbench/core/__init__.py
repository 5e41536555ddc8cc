"""Plumbing that every layer shares: errors, settings, files, progress and the store."""
