"""Every tuning number of the refinement, with its reason.

benchmarks/ablation.py measures what each earns, and tests/test_control.py fails without it.
"""

import math

# The model

EXTRA_DEGREE = 5
"""The Hermite products reach the degree 2 + this // d. Quadratics miss a link that saturates or skews."""
BUMPS = 24
"""For one direction; twice as many for more; then doubled while that pays. Polynomials miss steps."""
TAPER = 0.8
"""The rate at which a tapered link steepens. Polynomials miss a spread of noise that varies so."""
WAVES = 6
"""Cosines in the curve of a single column."""
FENCE = 10.0
"""In robust standard deviations. Gaussian data never reach it, and a missing-value code does."""
FAR_SCALE = 0.3
"""The prior scale of a far cell's own effect, beside a predictor's. At 1, extreme rows are overfitted."""

# The prior. A pair is the mean and the standard deviation of a log variance.

FLAT_VARIANCE = 100.0
"""Of the intercept and the adjusting coefficients: flat in effect, but finite where the classes separate."""
AMPLITUDE = (math.log(4.0), 2.5)
"""Of the linear part, the quadratic products and the bumps. Links run from faint to nearly steps."""
DECAY = (math.log(0.25), 0.5)
"""Of the factor for each further power of a score, so that links are smooth unless the data say otherwise."""
ABSENCE_SD = 4.0
"""Of the log factor for products without a score, which lets a link be additive, or mostly an interaction."""
SMOOTH_AMPLITUDE = (-1.0, 1.5)
"""Of a single column's curve."""
TERM_TAILS = 10.0
"""Of the loadings' Student's t. Under a normal, one large effect prices out small ones."""
FAVOUR = 0.5
"""A principal axis may get this power of its variance as a prior one: what columns share tends to matter."""

# The criterion, in log odds between models

DIRECTION_PRICE = 1.5
"""The variances are tuned, not integrated out. This keeps pure noise at d = 0."""
LATE_PRICE = 1.5
"""More for each free direction past the second, which has more products with which to fit noise."""
CROWDING = 0.75
"""Of the correction to Laplace's method. Without it, a curved link on many columns separates pure noise."""
SUBSET_PRICE = 4.0
"""Of choosing at all. Where small effects add up, a ridge on all predicts better than the best few."""
SIZE_PRICE = 3.0
"""Times the log of a set's size. It keeps the luckiest noise column out of a small true set."""
FAMILY_ROWS = 400
"""Terms are one family if this many rows would show their correlation. More rows would join everything."""
MANY_FAMILIES = 16
MANY_PRICE = 10.0
"""Keeping most of G families costs MANY_PRICE × log(G / MANY_FAMILIES): so many seldom all matter."""

# The search. These trade time against finding the best model, and do not change which is best.

START_ROWS = 1000
"""For the working matrix."""
SEARCH_ROWS = 2000
"""For the search from several starts. Its leader goes on to more rows."""
MOST_DIRECTIONS = 8
MOST_SMOOTHS = 3
"""Each is a direction to read, and more of them seldom predict better."""
MOST_LOADINGS = 1200
"""A step costs their cube. A larger model is reached by growing a small set of terms, or not at all."""
MOST_PAIRED = 3000
"""Past this many columns, their pairs are too many to screen for products or for families."""
SCREENED = 3
"""Outside terms that join a small set when it is given another direction."""
TAPER_GATE = 0.25
"""A taper is tried where the link already steepens at about this rate."""
DETERMINED = 0.7
"""Where the data determine this share of the loadings, their prior hardly matters, and no other is tried."""
CONTRAST = 10.0
"""A loading this large, in a score of unit variance, is part of a difference of near-duplicates."""
FINALISTS = 3
TRIAL_STEPS = 2
"""So many starts get so many steps, since a first link says little about where a start will end."""
LINK_FLOOR = 0.002
"""Added to each row's variance in fitting a first link."""
STEPS = 20
TOLERANCE = 0.25
"""A fit ends after so many steps, or one that gains less. Tuning the variances further predicts no better."""
PATIENCE = 6.0
"""A trailing model may hope to repeat its last gain this many times."""
MARGIN = 3.0
"""A gain worth pursuing, in log odds or in standard deviations."""
DECISIVE = 3 * MARGIN
COSTLY_HESSIAN = 3e7
"""Rows × parameters², past which a Hessian is in single precision, and is used for several steps."""

# Prediction, and the curves of marginals="monotone"

FLATTERY = 0.005
"""Parameters for each row outside the largest class, past which the link is refitted to held-out scores."""
EDGE_ROWS = 3
"""A curved link ends this many rows inside the last, which alone could not keep it on their side."""
BEND = 0.75
"""The widest prior scale of a curve, and the second search's start, as a share of the way to normality."""
BEND_PRICE = 1.0
"""Of each freedom of the curves beyond a common step towards normality."""
BEND_STEPS = 3
