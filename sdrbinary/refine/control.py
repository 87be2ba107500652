"""Every tuning number of the refinement and of its inference, with its reason.

A pair is the mean and the standard deviation of a normal prior. benchmarks/ablation.py measures what each
number earns on the corpus of real tables and on fresh draws.
"""

import math

# The model. These define the criterion.

EXTRA_DEGREE = 5
"""The link's polynomials reach the degree 2 + this // f. Quadratics miss a link that saturates or skews."""
REACH = 2.0
"""The polynomials see the scores drawn into a ball of squared radius this × (f + 2). In a smaller one they
miss a plain product, and in a larger one they chase far rows."""
KNOTS = 32
"""Of a column's curve."""
WAVES = 14
"""Cosines in a column's curve."""
FENCE = 20.0
"""In median distances from the median. Gaussian data never reach it, and a missing-value code does."""
FAR_SCALE = 3.0
"""The prior scale of a far cell's own effect, in standard deviations of its column."""
SOFT_LIMIT = 3.0
"""Moments of columns see them drawn in to this many standard deviations, so that no row dominates."""
SUMMARY_ROWS = 20_000
"""Knots, fences and correlations come from at most this many rows."""
FLAT_VARIANCE = 100.0
"""Of the intercept and the adjusting coefficients: flat in effect, but finite where the classes separate."""
AMPLITUDE = (math.log(4.0), 2.5)
"""Of the log variance of each part of the link. Links run from faint to nearly steps."""
DECAY = (math.log(1 / 3), 0.5)
"""Of the log factor for each further power of a score: links are smooth unless the data say otherwise."""
ABSENCE_SD = 4.0
"""Of the log factor for products without a score, which lets a link be additive, or mostly an interaction."""
CURVE_AMPLITUDE = (0.5, 1.0)
"""Of the log variance of a column's curve."""
TERM_TAILS = 10.0
"""Of the loadings' Student's t. Under a normal, one large effect prices out small ones."""
AXIS_POWER = 0.25
"""Both the mean and the standard deviation of α, in the loadings' prior covariance Σ^α. Above zero it
favours what correlated columns share."""
DIMENSION_PRICE = 2.5
"""Minus the log prior odds of each dimension. Without it, a wide table of noise gets a direction. It is the
same for a smooth as for a free direction, so that an additive risk is reported as one."""
FREE_FIRST = 1
CROWDING = 0.75
"""Of the correction to Laplace's method. Without it, a curved link on many columns separates pure noise."""
FAMILY_ROWS = 400
"""Terms are one family if this many rows would show their correlation. More rows would join everything."""
MANY_FAMILIES = 16
"""The share of T families in use is Beta(1, T / this). Many seldom all matter."""
FAMILY_SHAPE = 3.0
"""The most that this shape can be, so that a signal which is spread over all of them can still win."""
MEMBER_SHAPE = 0.05
"""The shape within a family, where a ridge on all members usually beats a choice among them."""
MEMBER_CAP = 1.0
MEMBER_ALL = 100.0
FAMILY_CAP = 0.5
FAMILY_ALL = 6.0
FAM_SHAPE = 1.0
MOST_PAIRED = 3000
"""Past this many columns, their pairs are too many to look at."""

# The search. These trade time against finding the best model, and do not change which is best.

START_ROWS = 300
"""For the start from the paper's working matrix."""
SEARCH_ROWS = 2000
"""For the search from several starts. Its leaders go on to more rows."""
STAGE_GROWTH = 4
"""Each stage has this many times the rows of the last."""
MOST_SAMPLED = 200_000
"""No stage but the last, which is the whole table, has more rows."""
MOST_DIRECTIONS = 8
"""Free ones, that is. Columns with a curve of their own have no limit."""
MOST_PARAMETERS = 1200
"""A step costs their cube. A larger model is proposed only with one direction and a straight link."""
LARGE_MODEL = 200
"""Past this many parameters, a model gets one start and a coarser fit. No link has more bumps, and no test
adds more features."""
BUMPS = 24
"""For one direction; twice as many for more; then doubled while that pays. Polynomials miss steps."""
SCREENED = 3
"""How many of the most promising terms, pairs, curves or starts are tried."""
STEPS = 100
"""A fit ends after this many steps. It is also the default of `max_iter`."""
TOLERANCE = 0.25
"""A fit ends at a step that gains less than this. The last one goes on until its step is shorter than this
many standard errors, so the square is the default of `tol`."""
PATIENCE = 6.0
"""A trailing model may hope to repeat its last gain this many times."""
MARGIN = 3.0
"""A model that trails the leader by less than this is still pursued."""
LINK_FLOOR = 0.002
"""Added to each row's variance in fitting a first link."""
FREQUENCIES = 10
"""A start for fast oscillation is sought up to this frequency, from as many neighbours and steps."""

# Prediction and inference

FLATTERY = 0.005
"""Parameters for each row outside the largest class, past which the link is refitted to held-out scores."""
FEW = 5
"""The fewest rows that can carry a parameter: a bump, a level, or the end of a curved link. It is also the
most levels of an exposure that is modelled, and the number of folds behind an unrefined fit's link."""
SMALL_SHARE = 0.1
"""A share of the rows, of a variance or of a chance that is too small to build on."""
PRIOR_SCALE = 2.5
"""In log odds, of a level or of a standard deviation. It is flat in effect, but finite under separation."""
REFIT_TOLERANCE = 1e-3
"""The refit behind an effect has converged when its next step is this short, in squared standard errors."""
ROOM = 0.75
"""A linear step or a score test has room for this many terms to each informative row."""
OBSERVED = 1 / 3
"""The weight of the observed variance beside the expected, with which a score statistic matches the
likelihood ratio to third order. Either alone is fooled by a rare category with one event, or with none."""
SUBSAMPLE_SHARE = 0.75
"""Of the units, in a subsample. With fewer it loses weak terms, and with more it repeats the fit."""
LADLE_REFITS = 10
"""By default. More seldom change the choice."""
LADLE_UNIT = 0.1
"""A direction is faint to the ladle if the risk moves by less than this many standard deviations of the
response for each of its own."""
