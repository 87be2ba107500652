"""The limits that several moves share. They trade time against finding the best model."""

SEARCH_ROWS = 2000
"""For the search from several starts. Its leaders go on to more rows."""
MOST_SAMPLED = 200_000
"""No stage but the last, which is the whole table, has more rows."""
MOST_PARAMETERS = 1200
"""A step costs their cube. A larger model is proposed only with one direction and a straight link."""
