"""The tuning numbers of the effects and the tests, each with its reason."""

from sdrbinary.core.rounding import NEGLIGIBLE

PRIOR_SCALE = 2.5
"""In log odds, of a level or of a standard deviation. It is flat in effect, but finite under separation."""
TOLERANCE = 1e-3
"""A refit has converged when its next step is this short, in squared standard errors."""
ROOM = 0.75
"""A linear step or a score test has room for this many terms to each informative row."""
MOST_FEATURES = 200
"""Of the products that a test adds. More would cost time and dilute its power."""
FEW = 5
"""An exposure is modelled if it has at most this many levels, and a level if it has this many rows."""
SMALL_SHARE = 0.1
"""A share of the rows, of a variance or of a chance that is too small to build on."""
OBSERVED = 1 / 3
"""The weight of the observed variance beside the expected, with which a score statistic matches the
likelihood ratio to third order. Either alone is fooled by a rare category with one event, or with none."""

ROUNDING = 100 * NEGLIGIBLE
"""Not tuned: a relative size below which the result of several steps of linear algebra may be rounding."""
