# A fit of an earlier format, or its summary, in the next one. It predicts what it always did.

version_1_risk <- function(old) {
  link <- old$link
  p <- length(old$center)
  r <- ncol(link$whitening)
  list(
    columns = seq_len(p), lower = rep(-Inf, p), upper = rep(Inf, p), marked = integer(), side = numeric(), curves = list(),
    centre = c(old$loadings %*% link$centre), index = unname(old$loadings %*% link$whitening),
    link = list(
      radius = link$clip_radius, gain = link$gain, powers = link$powers, centres = matrix(0, 0, r), width = 1,
      coefficients = t(link$coefficients), lower = rep(-Inf, r), upper = rep(Inf, r), moderation = c(1, 0), shift = 0,
      doubt = link$doubt
    ),
    adjust = matrix(0, 1, 0), mean_offset = 0, contrasts = cbind(c(-0.5, 0.5))
  )
}

version_1_page <- function(old, inference) {
  k <- seq_len(min(length(old$eigenvalues), 6))
  blank <- function(values, digits) if (!is.null(values)) ifelse(is.na(values), "", fixed(values, digits))
  dimensions <- rbind(
    Eigenvalue = formatC(old$eigenvalues[k], digits = 3, format = "g"),
    Share = paste0(fixed(100 * old$eigenvalues[k] / max(sum(old$eigenvalues), .Machine$double.xmin), 1), "%"),
    "Log evidence" = blank(old$evidence$evidence[match(k, old$evidence$d)], 1),
    Ladle = blank(old$ladle$table$ladle[match(k, old$ladle$table$k)], 3)
  )
  colnames(dimensions) <- paste("k =", k)
  blocks <- list(
    paste(format(paste0(names(old$facts), ":")), encodeString(old$facts)),
    utils::capture.output(print(dimensions, quote = FALSE, right = TRUE))
  )
  scale <- paste0("Loadings are for ", if (old$standardize) "standardised predictors." else "the predictors' own units.")
  list(blocks = c(blocks, if (old$d > 0) list(character())), notes = c(old$notes, if (old$d > 0) c(scale, inference$note)))
}

from_version_1 <- function(old) {
  fit <- old
  fit[c("link", "input", "tuning", "lambda", "facts")] <- NULL
  fit[c("format_version", "migrated_from", "df", "page")] <- list(2L, 1L, Inf, version_1_page(old, NULL))
  if (!is.null(old$inference)) {
    fit$inference$se[rowSums(old$loadings != 0) == 0, ] <- NA
    fit$inference$page <- fit$page <- version_1_page(old, old$inference)
  }
  if (inherits(old, "summary.sdrbinary")) return(fit)
  fit$risk <- version_1_risk(old)
  fit$tunings <- if (!is.null(old$tuning)) list(c(old$tuning, chosen = old$lambda))
  # Every column has its tree, so that a gap in a dropped predictor still gives NA.
  columns <- names(old$center)
  fit$recipe <- old[["recipe"]] %||% list(columns = lapply(columns, function(name) list(op = "column", name = name)))
  fit$recipe[c("position", "positional")] <- list(seq_along(columns), columns)
  if (!is.null(old[["terms"]])) {
    term <- match(old$column_terms, unique(old$column_terms))
    fit$coding <- list(xlevels = old$xlevels, contrasts = old$contrasts, columns = columns, term = term)
  }
  fit$risks <- `dimnames<-`(link_band(from_version_4(from_version_2(fit)), old$scores)$risk, list(rownames(old$scores), old$classes))
  value <- sum(old$row_weights * log(rowSums(fit$risks * class_indicators(old))))
  fit$likelihood <- list(value = value, freedom = NA_real_, size = sum(old$row_weights), weight_scale = 1)
  fit
}

from_version_2 <- function(old) {
  old$format_version <- 3L
  if (!is.null(old[["risk"]])) old$risk$link[c("taper", "smooths", "wave_scales")] <- list(0, list(), numeric())
  old
}

# A refined fit had no root of the loadings' covariance, and that of a bootstrap gave only the correlations.
from_version_3 <- function(old) {
  old$format_version <- 4L
  if (!is.null(old[["adjusting"]])) old$adjusting$df <- rep(old$df, nrow(old$adjusting$covariance))
  root <- old$inference$root
  if (length(root)) {
    se <- old$inference$se * old$scale
    spread <- sqrt(colSums(root^2))
    old$inference$root <- sweep(root, 2, ifelse(spread > 0, se[!is.na(se)] / spread, 0), `*`)
  }
  old
}

# The loadings were the slopes on the standardised columns, and the errors' root held the dropped terms' part.
from_version_4 <- function(old) {
  old[c("format_version", "additive", "event")] <- list(5L, character(), if (length(old$classes) == 2) old$classes[2])
  if (!is.null(old$inference$se)) old$inference$loadings_se <- old$inference$se * old$scale
  if (inherits(old, "summary.sdrbinary")) return(old)
  old$slope_bounds <- rep(1, length(old$scale))
  old$risk$basis <- unname(old$loadings[old$risk$columns, , drop = FALSE])
  old$risk$additive <- matrix(0, length(old$risk$centre), ncol(old$risk$contrasts))
  as_table <- function(values) list(keys = as.character(names(values)), entries = unname(values))
  views <- old[["model_views"]]
  for (k in seq_along(views$terms$panels)) views$terms$panels[[k]]$slices <- as_table(views$terms$panels[[k]]$slices)
  if (!is.null(tables <- views$equation$tables)) {
    views$equation$tables <- as_table(stats::setNames(tables, vapply(tables, `[[`, "", "name")))
  }
  old$model_views <- views
  old
}
