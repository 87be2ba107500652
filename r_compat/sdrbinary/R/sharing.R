# With rows = FALSE, a term may not bring the table along in its constants, its helpers or its levels.

# More than a term needs for knots, breaks or centres.
most_constants <- 25

# The length of the longest vector or list that saving `value` would write. A table counts as endless.
longest_held <- function(value, seen = new.env()) {
  if (is.environment(value)) {
    # The workspace and packages are saved by name.
    if (identical(value, topenv(value)) || identical(value, emptyenv())) return(0)
    if (any(vapply(seen$environments, identical, NA, value))) return(0)
    seen$environments <- c(seen$environments, value)
    return(longest_held(list(as.list.environment(value, all.names = TRUE), parent.env(value)), seen))
  }
  if (is.data.frame(value)) return(Inf)
  if (is.name(value)) return(0)
  parts <- if (typeof(value) == "closure") {
    list(formals(value), body(value), environment(value))
  } else if (is.list(value) || is.call(value) || is.expression(value)) {
    as.list(unclass(value))
  }
  parts <- c(parts, attributes(value)[!startsWith(as.character(names(attributes(value))), "src")])
  max(if (is.atomic(value) || is.list(value)) length(value) else 0, vapply(parts, longest_held, 0, seen))
}

check_shareable <- function(model) {
  written <- c(variables_of(model$terms)[-1], model$offset)
  kept <- c(as.list(attr(model$terms, "predvars"))[-(1:2)], model$offset)
  frame <- model$rows$frame
  for (k in which(vapply(kept, is.call, NA))) {
    values <- if (k < ncol(frame)) frame[[k + 1]]
    # A term may know something of each of its columns or levels.
    most <- max(min(most_constants, nrow(frame) / 2), NCOL(values) + 2, if (is_label(values)) length(levels_of(values)) + 1)
    names <- c(all.names(kept[[k]]), all.names(written[[k]]))
    held <- c(kept[k], pared_environment(names, environment(model$terms)), model$prototypes[intersect(names, names(model$prototypes))])
    if (longest_held(held) > most || is_among(kept[[k]], model$unrepeatable)) {
      refuse(
        "With rows = FALSE, the term ", quoted(shortened(deparse1(without_data(written[[k]])))), " cannot be kept: it needs ",
        "values from the rows of the table to score new ones. Compute it as a column before fitting, or write its ",
        "constants into the formula."
      )
    }
  }
}
