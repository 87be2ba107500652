# Scores and probabilities, in plain R.

# The link of refine/link.py: a linear part, plus products of Hermite polynomials in softly clipped scores.
block_probability <- function(link, scores) {
  u <- crossprod(t(scores) - link$centre, link$whitening)
  clipped <- u * (link$gain / sqrt(1 + rowSums(u^2) / link$clip_radius^2))
  hermite <- lapply(seq_len(ncol(u)), function(k) {
    values <- list(1, clipped[, k])
    for (j in seq_len(max(link$powers, 1) - 1)) { # the recurrence of He_j / sqrt(j!)
      values[[j + 2]] <- (clipped[, k] * values[[j + 1]] - sqrt(j) * values[[j]]) / sqrt(j + 1)
    }
    values
  })
  features <- cbind(u, matrix(1, nrow(u), nrow(link$powers)))
  for (i in seq_len(nrow(link$powers))) {
    features[, ncol(u) + i] <- Reduce(`*`, Map(`[[`, hermite, link$powers[i, ] + 1), rep(1, nrow(u)))
  }
  logit <- as.vector(features %*% link$coefficients) / sqrt(1 + rowSums((features %*% link$doubt)^2))
  pmin(pmax(stats::plogis(logit), 1e-12), 1 - 1e-12)
}

# In blocks, since a row has up to 180 features.
link_probability <- function(link, scores, size = 10000) {
  probability <- numeric(nrow(scores))
  for (first in seq(1, by = size, length.out = ceiling(nrow(scores) / size))) {
    rows <- first:min(first + size - 1, nrow(scores))
    probability[rows] <- block_probability(link, scores[rows, , drop = FALSE])
  }
  probability
}

check_columns <- function(absent, used, data) {
  if (length(absent)) refuse("The new data lack ", quoted(absent), ".")
  repeated <- intersect(used, names(data)[duplicated(names(data))])
  if (length(repeated)) refuse("Duplicate column names: ", quoted(repeated), ".")
}

terms_matrix <- function(fit, data) {
  # Without this check, model.frame would quietly take a variable of the same name from the workspace.
  check_columns(setdiff(fit$variables, names(data)), fit$variables, data)
  terms <- stats::delete.response(fit$terms)
  frame <- stats::model.frame(terms, data, na.action = stats::na.pass)
  classes <- attr(terms, "dataClasses")
  for (name in setdiff(names(frame), names(fit$xlevels))) {
    if (classes[[name]] == "numeric") frame[[name]] <- as_numbers(frame[[name]], name)
    if (classes[[name]] == "logical") frame[[name]] <- as_levels(frame[[name]], c("FALSE", "TRUE"), name)
  }
  x <- encode(terms, frame, fit$xlevels, fit$contrasts)
  if (ncol(x) != length(fit$center)) {
    refuse("The new data give ", ncol(x), " columns, but the fit has ", length(fit$center), ".")
  }
  x
}

new_matrix <- function(fit, newdata) {
  columns <- names(fit$center)
  if (is.matrix(newdata) && is.numeric(newdata)) {
    if (is.null(colnames(newdata))) {
      if (ncol(newdata) == length(columns)) return(newdata)
      refuse("A matrix without column names must have ", length(columns), " columns; got ", ncol(newdata), ".")
    }
    position <- match(columns, as_utf8(colnames(newdata)))
    if (!anyNA(position) && !anyDuplicated(colnames(newdata))) return(newdata[, position, drop = FALSE])
  }
  if (is.matrix(newdata)) newdata <- as.data.frame(newdata)
  if (!is.data.frame(newdata)) refuse("newdata must be a data frame, a list or a matrix.")
  if (is.null(fit[["recipe"]])) return(terms_matrix(fit, newdata))
  position <- match(columns, as_utf8(names(newdata)))
  if (anyNA(position) || !all(vapply(newdata[position], is.numeric, NA))) {
    return(recipe_matrix(fit$recipe, newdata))
  }
  check_columns(NULL, names(newdata)[position], newdata)
  as.matrix(newdata[position])
}

predict.sdrbinary <- function(object, newdata = NULL, type = c("scores", "response"), ...) {
  check_record(object)
  refuse_extra(...)
  type <- match.arg(type)
  scores <- object$scores
  incomplete <- FALSE
  if (!is.null(newdata)) {
    if (is.list(newdata) && !is.data.frame(newdata)) {
      newdata <- data.frame(lapply(newdata, I), check.names = FALSE)
    }
    x <- new_matrix(object, newdata)
    infinite <- which(is.infinite(x), arr.ind = TRUE)
    if (length(infinite)) {
      refuse("Column ", quoted(names(object$center)[infinite[1, 2]]), " is infinite in row ", infinite[1, 1], ".")
    }
    incomplete <- is.na(rowSums(x))
    scores <- crossprod(t(x) - object$center, object$coefficients)
    scores[incomplete, ] <- NA
    rownames(scores) <- rownames(newdata)
  }
  value <- scores
  if (type == "response") {
    value <- stats::setNames(link_probability(object$link, scores), rownames(scores))
    value[which(incomplete)] <- NA
  }
  if (is.null(newdata)) stats::napredict(object[["na.action"]], value) else value
}

fitted.sdrbinary <- function(object, type = c("response", "scores"), ...) {
  predict.sdrbinary(object, type = match.arg(type), ...)
}
