"""How frames outvote each other about whether a place holds surface.

A frame that reads surface there adds a vote, and one that sees clean through it takes one away. The place
holds surface while its votes are positive. The count is capped, so one frame loses to those before it, and
three new frames win over any number of old ones.
"""

MOST_VOTES = 3
FEWEST_VOTES = 1 - MOST_VOTES
UNSEEN = -2.0  # in place of how far a cell lay before the surface, which is kept between -1 and 1
