"""Exact analysis of policies. `findings.analyse` and `planner.Planner` are the ways in."""
