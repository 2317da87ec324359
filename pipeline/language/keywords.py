"""The words that the grammar reserves, and the terminal that each one is."""

_KEPT = (
    "allow deny limit reserve quota prioritize deprioritize route balance ensure when remove "
    "any via avoiding during up down notify restart isolate failover scale out in"
)
_DROPPED = "policy priority from to for between and except max min per host then over paths lasting of is by"

# Lark leaves terminals that start with an underscore out of the tree.
KEYWORDS = {word: word.upper() for word in _KEPT.split()} | {word: f"_{word.upper()}" for word in _DROPPED.split()}
