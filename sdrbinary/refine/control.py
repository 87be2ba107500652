"""Every tuning number of the refinement and of its inference, with its reason.

A pair is the mean and the standard deviation of a normal prior. benchmarks/ablation.py measures what each
number earns on the corpus of real tables and on fresh draws.
"""

import math

# The model. These define the criterion.

EXTRA_DEGREE = 5
"""The link's polynomials reach the degree 2 + this // f. Quadratics miss a link that saturates or skews."""
KNOTS = 32
"""Of a column's curve."""
WAVES = 14
"""Cosines in a column's curve."""
FENCE = 20.0
"""In median distances from the median. Gaussian data never reach it, and a missing-value code does."""
FAR_SCALE = 0.3
"""The prior scale of a far cell's own effect, beside a predictor's. At 1, extreme rows are overfitted."""
SOFT_LIMIT = 3.0
"""Moments of columns see them drawn in to this many standard deviations, so that no row dominates."""
SUMMARY_ROWS = 20_000
"""Knots, fences and correlations come from at most this many rows."""
FLAT_VARIANCE = 100.0
"""Of the intercept and the adjusting coefficients: flat in effect, but finite where the classes separate."""
AMPLITUDE = (math.log(4.0), 2.5)
"""Of the log variance of each part of the link. Links run from faint to nearly steps."""
DECAY = (math.log(0.25), 0.5)
"""Of the log factor for each further power of a score: links are smooth unless the data say otherwise."""
ABSENCE_SD = 4.0
"""Of the log factor for products without a score, which lets a link be additive, or mostly an interaction."""
CURVE_AMPLITUDE = (-0.5, 1.5)
"""Of the log variance of a column's curve."""
TERM_TAILS = 10.0
"""Of the loadings' Student's t. Under a normal, one large effect prices out small ones."""
AXIS_POWER = (0.25, 0.25)
"""Of α, in the loadings' prior covariance Σ^α. Above zero it favours what correlated columns share."""
SIGNAL_PRICE = 0.0
"""Minus the log prior odds of each further direction."""
SMOOTH_PRICE = 2.0
CROWDING = 0.75
"""Of the correction to Laplace's method. Without it, a curved link on many columns separates pure noise."""
FAMILY_ROWS = 400
"""Terms are one family if this many rows would show their correlation. More rows would join everything."""
FAMILY_SHAPE = 0.3
MEMBER_SHAPE = 0.05
"""The share of families in use is Beta(1, the first), and that of a family's members Beta(1, the second)."""
MOST_PAIRED = 3000
"""Past this many columns, their pairs are too many to look at."""

# The search. These trade time against finding the best model, and do not change which is best.

START_ROWS = 300
"""For the start from the paper's working matrix."""
SEARCH_ROWS = 2000
"""For the search from several starts. Its leaders go on to more rows."""
STAGE_GROWTH = 4
MOST_SAMPLED = 200_000
"""Each stage has so many times the rows of the last, up to so many, and then comes the whole table."""
MOST_DIRECTIONS = 8
"""Free ones, that is. Columns with a curve of their own have no limit."""
MOST_PARAMETERS = 1200
"""A step costs their cube. A larger model is proposed only with one direction and a straight link."""
LARGE_MODEL = 200
"""Past this many parameters, a model gets one start and a coarser fit. No link has more bumps."""
BUMPS = 24
"""For one direction; twice as many for more; then doubled while that pays. Polynomials miss steps."""
SCREENED = 3
"""How many of the most promising terms, pairs, curves or starts are tried."""
STEPS = 40
TOLERANCE = 0.25
"""A fit ends after so many steps, or one that gains less."""
PATIENCE = 6.0
"""A trailing model may hope to repeat its last gain this many times."""
MARGIN = 3.0
"""A model, or a proposal, that trails the leader by less than this is still pursued."""
SLACK = 0.3
GUESS_RIDGE = 0.5
SAME_SCORES = 0.1
"""Two starts are one if their squared canonical correlations fall short of 1 by less than this in all."""
LINK_FLOOR = 0.002
"""Added to each row's variance in fitting a first link."""
FREQUENCIES = 10
"""A start for fast oscillation is sought up to this frequency, from as many neighbours and steps."""

# Prediction

FLATTERY = 0.005
"""Parameters for each row outside the largest class, past which the link is refitted to held-out scores."""
EDGE_ROWS = 3
"""A curved link ends this many rows inside the last, which alone could not keep it on their side."""
GAP = 0.05
MAX_STEPS = 200
"""The defaults of `tol` and `max_iter`, for the last fit."""
LINK_FOLDS = 5
"""For the held-out scores of an unrefined fit."""
