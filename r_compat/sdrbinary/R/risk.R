# The fitted risk and its standard errors, as refine/risk.py and inference/risk_errors.py compute them.
# `covariates` has `x` and `adjust`, both standardised, and `offset`, with a row for each new row.

by_column <- function(values, x) rep(values, each = nrow(x))

clipped <- function(x, lower, upper) pmin(pmax(x, by_column(lower, x)), by_column(upper, x))

# A column for each function that the curve holds: linear between its knots, and level beyond them.
curve_values <- function(curve, x) {
  values <- as.matrix(curve$values)
  along <- function(j) stats::approx(curve$knots, values[, j], x[, curve$column], rule = 2)$y
  matrix(unlist(lapply(seq_len(ncol(values)), along)), nrow(x), ncol(values))
}

side_by_side <- function(curves, x) do.call(cbind, c(list(x[, 0, drop = FALSE]), lapply(curves, curve_values, x)))

along_curves <- function(x, curves) {
  for (curve in curves) x[, curve$column] <- curve_values(curve, x)
  x
}

# Up to format 3, a cell beyond a fence set a mark, and a transform saw the cell within its fences.
marked_columns <- function(risk, x) {
  far <- x[, risk$marked, drop = FALSE]
  fence <- ifelse(risk$side > 0, risk$upper[risk$marked], risk$lower[risk$marked])
  cbind(along_curves(clipped(x, risk$lower, risk$upper), risk$curves), (far - by_column(fence, x)) * by_column(risk$side, x) > 0)
}

# Each column within its fences or along its transform, then the far tails; all centred.
recoded <- function(risk, x) {
  if (!is.null(risk$marked)) return(marked_columns(risk, x) - by_column(risk$centre, x))
  inside <- clipped(x, risk$lower, risk$upper)
  for (curve in risk$curves) inside[, curve$column] <- curve_values(curve, x)
  cbind(inside, side_by_side(risk$tails, x)) - by_column(risk$centre, x)
}

# The free scores u, then Hermite products of them drawn into a ball, the constant first, then Gaussian bumps.
# Every step takes complex numbers too, for link_slopes. Only format 3 has a taper.
free_features <- function(link, u) {
  drawn <- u * (link$gain / sqrt(1 + rowSums(u^2) / link$radius^2))
  products <- matrix(1, nrow(u), nrow(link$powers))
  distances <- matrix(0, nrow(u), nrow(link$centres))
  for (k in seq_len(ncol(u))) {
    hermite <- matrix(1, nrow(u), max(link$powers, 1) + 1)
    hermite[, 2] <- drawn[, k]
    for (j in seq_len(ncol(hermite) - 2)) { # the recurrence of He_j / sqrt(j!)
      hermite[, j + 2] <- (drawn[, k] * hermite[, j + 1] - sqrt(j) * hermite[, j]) / sqrt(j + 1)
    }
    products <- products * hermite[, link$powers[, k] + 1, drop = FALSE]
    if (k <= ncol(link$centres)) distances <- distances + outer(u[, k], link$centres[, k], `-`)^2
  }
  steepness <- if ((link$taper %||% 0) == 0) 1 else exp(link$taper * drawn[, ncol(u)])
  products[, -1] <- products[, -1] * steepness
  list(linear = u * steepness, curved = cbind(products, exp(-0.5 * distances / link$width^2)))
}

# Format 3 has its smooths in the link: the scores of the free directions come first, then their columns.
is_free <- function(link, u) seq_len(ncol(u)) <= ncol(u) - length(link$smooths)

link_features <- function(link, u) {
  free <- free_features(link, u[, is_free(link, u), drop = FALSE])
  smoothed <- u[, !is_free(link, u), drop = FALSE]
  waves <- lapply(seq_along(link$smooths), function(k) {
    position <- stats::approx(link$smooths[[k]]$knots, link$smooths[[k]]$positions, Re(smoothed[, k]), rule = 2)$y
    cos(outer(position, seq_along(link$wave_scales))) * by_column(link$wave_scales, u)
  })
  do.call(cbind, c(list(free$linear, smoothed, free$curved), waves))
}

# The derivative of each output along each free score, by a complex step, which is exact to rounding.
link_slopes <- function(link, u) {
  lapply(which(is_free(link, u)), function(k) {
    tcrossprod(Im(link_features(link, u + 1e-20i * (col(u) == k))), link$coefficients) / 1e-20
  })
}

# How far each class trails the likeliest, in log odds.
gaps_of <- function(logits) logits[cbind(seq_len(nrow(logits)), max.col(logits, "first"))] - logits

# The link at the scores `u`, plus the smooths at the columns `x`.
link_value <- function(risk, u, x) {
  link <- risk$link
  features <- link_features(link, clipped(u, link$lower, link$upper))
  if (is.null(link$moderation)) return(Reduce(`+`, lapply(risk[["smooths"]], curve_values, x), tcrossprod(features, link$coefficients)))
  # Up to format 3 the link was moderated, and format 1 has `doubt`, its own form of that.
  gaps <- gaps_of(tcrossprod(features, risk$contrasts %*% link$coefficients))
  doubt <- if (is.null(link$doubt)) 0 else rowSums((features %*% link$doubt)^2)
  by_column(link$shift, u) - 2 * (gaps / sqrt(link$moderation[1] + link$moderation[2] * gaps^2 + doubt)) %*% risk$contrasts
}

class_risks <- function(risk, eta) {
  odds <- exp(-gaps_of(tcrossprod(eta, risk$contrasts)))
  pmin(pmax(odds / rowSums(odds), 1e-12), 1 - 1e-12)
}

# In blocks, since a row may have hundreds of features.
in_blocks <- function(covariates, of_block, size = 5000) {
  rows <- seq_len(nrow(covariates$x))
  blocks <- if (length(rows)) split(rows, ceiling(rows / size)) else list(rows)
  do.call(rbind, lapply(blocks, function(block) of_block(lapply(covariates, function(part) part[block, , drop = FALSE]))))
}

# A column for each class.
risks_of <- function(risk, covariates) {
  in_blocks(covariates, function(part) {
    coded <- recoded(risk, part$x)
    eta <- link_value(risk, coded %*% risk$index, part$x) + coded %*% risk$additive + tcrossprod(part$adjust, risk$adjust)
    class_risks(risk, eta + c(part$offset) - risk$mean_offset)
  })
}

# For the logit of each class's risk, or its log odds against the first: the gradient in the outputs, by row.
logit_gradients <- function(risk, risks, against_first = FALSE) {
  lapply(if (against_first) seq_len(ncol(risks))[-1] else seq_len(ncol(risks)), function(k) {
    others <- if (against_first) 1 else -k
    shares <- risks[, others, drop = FALSE] / rowSums(risks[, others, drop = FALSE])
    by_column(risk$contrasts[k, ], risks) - shares %*% risk$contrasts[others, , drop = FALSE]
  })
}

# The derivatives in the weights of the transforms, where `pulls` has the derivatives in the free scores.
bend_jacobian <- function(risk, pulls, x) {
  jacobian <- matrix(0, nrow(x), max(0, unlist(lapply(risk$errors$bends, `[[`, "places"))))
  for (bend in risk$errors$bends) {
    pull <- c(do.call(cbind, pulls) %*% risk$index[bend$column, ])
    jacobian[, bend$places] <- jacobian[, bend$places] + pull * curve_values(bend, x)
  }
  jacobian
}

# Of a row's error, by what the dropped terms may add.
most_widening <- 1.9

# `features` are those of the link, the smooths, the additive terms and the adjusting columns. Without
# `coordinates` the directions and the transforms count as known, and the dropped terms as idle. `scattered` has the variances
# that a summary adds to each free score, and then to each output.
delta_errors <- function(risk, gradients, features, slopes = list(), coordinates = NULL, x = NULL, scattered = NULL) {
  do.call(cbind, lapply(gradients, function(along) {
    of_link <- lapply(seq_len(ncol(along)), function(output) along[, output] * features)
    pulls <- lapply(slopes, function(slope) rowSums(along * slope))
    jacobian <- do.call(cbind, c(of_link, lapply(pulls, `*`, coordinates), if (length(pulls)) list(bend_jacobian(risk, pulls, x))))
    omitted <- (if (!is.null(coordinates)) risk$errors[["omitted"]]) %||% c(0, 0)
    omitted <- omitted[1] * rowSums(along^2) + omitted[2] * Reduce(`+`, lapply(pulls, `^`, 2), 0)
    own <- rowSums(tcrossprod(jacobian, risk$errors$root[, seq_len(ncol(jacobian)), drop = FALSE])^2)
    if (!is.null(scattered)) own <- own + rowSums(cbind(do.call(cbind, pulls), along)^2 * scattered)
    sqrt(pmin(own + omitted, most_widening^2 * own))
  }))
}

logit_errors <- function(risk, covariates, against_first = FALSE) {
  in_blocks(covariates, function(part) {
    coded <- recoded(risk, part$x)
    u <- coded %*% risk$index
    # Beyond its box a curved link has the error of its edge. Up to format 4 that error went on growing.
    if (!is.null(risk$errors[["omitted"]])) u <- clipped(u, risk$link$lower, risk$link$upper)
    added <- coded[, risk$errors[["added"]], drop = FALSE]
    features <- cbind(link_features(risk$link, u), side_by_side(risk$errors$smooths, part$x), added, part$adjust)
    scatter <- risk$errors[["scatter"]]
    coordinates <- if (is.null(scatter)) coded[, risk$errors$columns, drop = FALSE] else coded %*% risk$index
    delta_errors(
      risk, logit_gradients(risk, risks_of(risk, part), against_first), features,
      link_slopes(risk$link, u), coordinates, part$x, if (!is.null(scatter)) coded^2 %*% scatter
    )
  })
}

# For a fit from before format 4, which holds no views: the link at these scores, with the adjusting columns and the
# offset at their means, and its 95% band.
link_band <- function(fit, scores) {
  risk <- fit$risk
  x <- tcrossprod(scores, risk$basis)
  u <- x %*% risk$index[seq_along(risk$columns), , drop = FALSE] - by_column(risk$centre %*% risk$index, scores)
  risks <- class_risks(risk, link_value(risk, u, x))
  if (is.null(risk$errors)) return(list(risk = risks))
  features <- link_features(risk$link, clipped(u, risk$link$lower, risk$link$upper))
  features <- cbind(features, side_by_side(risk$errors$smooths, x), matrix(0, nrow(u), ncol(risk$adjust)))
  margin <- stats::qt(0.975, fit$df) * delta_errors(risk, logit_gradients(risk, risks), features)
  logits <- stats::qlogis(risks)
  list(risk = risks, lower = stats::plogis(logits - margin), upper = stats::plogis(logits + margin))
}
