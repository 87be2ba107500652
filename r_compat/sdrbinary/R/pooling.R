# Fits to several imputations of one table, combined by Rubin's rules in Python.

pool_fits <- function(fits) {
  if (inherits(fits, "mira")) fits <- fits$analyses
  if (!is.list(fits) || inherits(fits, "sdrbinary")) refuse("pool_fits() needs a list of fits, or the result of mice's with().")
  fits <- lapply(unname(fits), current_fit, "pool_fits")
  fields <- ask_python("pool", lapply(fits, saved_fields, "pool_fits()", "sdr.pool(fits)"))
  first <- fits[[1]]
  adjusting <- first$adjusting
  adjusting[names(fields$adjusting)] <- fields$adjusting
  structure(class = "sdrbinary_pool", list(
    fits = fits, classes = first$classes, adjusting = adjusting, summary = fields$summary,
    dimension = stats::setNames(fields$dimension$share, fields$dimension$d),
    selected = stats::setNames(fields$selected$share, fields$selected$term)
  ))
}

is_pool <- function(x) inherits(x, "sdrbinary_pool")

fit_or_pool <- function(fit, caller) if (is_pool(fit)) fit else current_fit(fit, caller)

print.sdrbinary_pool <- function(x, ...) {
  refuse_extra(...)
  cat(x$summary, sep = "\n")
  invisible(x)
}

summary.sdrbinary_pool <- function(object, ...) {
  refuse_extra(...)
  object
}

tidy.sdrbinary_pool <- function(x, exponentiate = FALSE, conf.level = 0.95, ...) {
  refuse_extra(...)
  adjusted_effects(x, exponentiate, conf.level)
}

predict.sdrbinary_pool <- function(object, newdata = NULL, type = "response", offset = NULL, ...) {
  refuse_extra(...)
  if (!identical(type, "response")) refuse("Only risks are pooled, since each fit has its own directions: use type = \"response\".")
  risks <- Map(predict.sdrbinary, object$fits, rows_for_each(object, newdata), MoreArgs = list(type = type, offset = offset))
  labels <- lapply(risks, function(each) rownames(as.matrix(each)))
  paired <- function(own) length(own) == length(labels[[1]]) && (identical(own, labels[[1]]) || !any(own %in% labels[[1]]))
  if (!all(vapply(labels, paired, NA))) refuse("The imputed tables must have the same rows in the same order, to pool their risks.")
  Reduce(`+`, risks) / length(risks)
}

# A list of data frames gives each fit its own.
rows_for_each <- function(pool, newdata) {
  several <- is.list(newdata) && !is.data.frame(newdata) && length(newdata) && all(vapply(newdata, is.data.frame, NA))
  if (!several) return(rep(list(newdata), length(pool$fits)))
  if (length(newdata) != length(pool$fits)) refuse("A list of tables needs one for each of the ", length(pool$fits), " fits.")
  unname(as.list(newdata))
}

# mice::pool gives every term the design's degrees of freedom. A term that rests on a few clusters has far fewer.
check_shared_df <- function(fit) {
  own <- fit$adjusting$df
  # By this much, an interval may be too short.
  short <- !is.na(own) & stats::qt(0.975, own) > 1.02 * stats::qt(0.975, fit$df)
  if (any(short)) {
    refuse(
      "mice::pool would give every term the design's ", fit$df, " degrees of freedom, but ",
      quoted(unique(rep_len(names(fit$adjusting$center), length(own))[short])), " can have as few as ", signif(min(own[short]), 2),
      ". Use pool_fits(), which keeps each effect's own."
    )
  }
}
