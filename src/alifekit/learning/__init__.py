"""Learners: how a brain changes within one life."""
