"""Hydra's config groups, composed and checked into frozen settings."""
