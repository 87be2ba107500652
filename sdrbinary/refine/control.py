"""The numbers that define the criterion, each with its reason. Those of the search stand beside its code.

A pair is the mean and the standard deviation of a normal prior. benchmarks/ablation.py measures what they
earn on the corpus of real tables and on fresh draws.
"""

import math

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
"""At most this many rows stand for the table, in its knots, fences, correlations and reported shares."""
FLAT_VARIANCE = 100.0
"""Of the intercept and the adjusting coefficients: flat in effect, but finite where the classes separate."""
AMPLITUDE = (math.log(4.0), 2.5)
"""Of the log variance of each part of the log odds. These run from faint to nearly steps."""
DECAY = (math.log(1 / 3), 0.5)
"""Of the log factor for each further power of a score: links are smooth unless the data say otherwise."""
ABSENCE_SD = 4.0
"""Of the log factor for products without a score, which lets a link be additive, or mostly an interaction."""
CURVE_AMPLITUDE = (0.5, 1.0)
"""Of the log variance of a column's curve."""
TERM_TAILS = 10.0
"""Of the loadings' Student's t. Under a normal, one large effect prices out small ones."""
AXIS_POWER = (0.25, 0.25)
"""Of α, in the loadings' prior covariance Σ^α. Above zero it favours what correlated columns share."""
DIMENSION_PRICE = 3.0
"""Minus the log prior odds of each dimension after the first, whose terms pay enough for it. It is the same
for a smooth as for a free direction, so that an additive risk is reported as one."""
MISSING_RANK_PRICE = 2.5
"""For each direction that a model of a wide table lacks, of one for each class but the first. So few
rows can seldom show that the classes' means lie in fewer dimensions than they could."""
CROWDING = 0.75
"""Of the correction to Laplace's method. Without it, a curved link on many columns separates pure noise."""
STRAIGHT_CROWDING = 0.15
"""The same for a straight link on more columns than rows, which can separate any noise too."""
FAMILY_ROWS = 400
"""Terms are one family if this many rows would show their correlation. More rows would join everything."""
MEMBER_SHAPE = 0.5
"""The members of a family are in use with a Beta(1, this) chance. Under one, it favours the whole family."""
DENSE_PRICE = 6.0
"""Minus the log of a further chance for the set of all terms, with which a thin, wide signal is found."""
RELATED_PRICE = 100.0
"""That price rises by this × (1/families − 1/terms). A few large families are taken whole without the further
chance, which would only bring the stray columns in beside them."""
WIDE_PRICE = 3.0
"""It replaces both where the columns outnumber the rows, and stray ones cannot be told from the rest."""
MOST_PAIRED = 3000
"""Past this many columns, their pairs are too many to look at."""
