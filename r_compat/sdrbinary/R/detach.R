# A formula drags its whole calling environment into a saved file, and a call made by do.call holds the
# table. A fit keeps only what new rows need.

# Each part that has no value for every row, such as `power`, `o$unit` or `mean(x)`, is replaced by its value.
# A factor made on the way, as in relevel(factor(g), "b"), keeps its levels, and a scale() or poly() its state.
with_constants <- function(expression, scope, n_rows) {
  if (!is.call(expression) || is_call_to(expression, c("function", "~", "$", "@", "::"))) return(expression)
  for (k in seq_along(expression)[-1]) {
    if (!is.language(expression[[k]]) || identical(expression[[k]], quote(expr = ))) next
    # An argument that its function evaluates elsewhere may mean nothing here.
    value <- tryCatch(suppressWarnings(eval(expression[[k]], scope)), error = function(error) NULL)
    constant <- !is.null(value) && !is.function(value) && !is.language(value) && NROW(value) != n_rows
    if (!constant && is.call(expression[[k]]) && is.matrix(value)) expression[[k]] <- stats::makepredictcall(value, expression[[k]])
    expression[[k]] <- if (constant) value else with_constants(expression[[k]], scope, n_rows)
    if (is_call_to(expression[[k]], c("factor", "as.factor")) && length(expression[[k]]) == 2) {
      labels <- expression[[k]][[2]]
      expression[[k]] <- bquote(factor(.(labels), union(.(levels(value)), .(labels))))
    }
  }
  expression
}

# An environment with the values of `names` that `home` has and the workspace lacks, and with what those read.
pared_environment <- function(names, home) {
  kept <- new.env(parent = globalenv())
  while (length(names)) {
    name <- names[1]
    value <- get0(name, home)
    if (!identical(value, get0(name, globalenv()))) {
      if (typeof(value) == "closure" && !identical(environment(value), topenv(environment(value)))) {
        read <- setdiff(all.names(as.call(c(quote(list), body(value), formals(value)))), c("", names(formals(value))))
        sibling <- identical(environment(value), home)
        if (sibling) names <- c(names, read)
        environment(value) <- if (sibling) kept else pared_environment(read, environment(value))
        value <- utils::removeSource(value)
      }
      kept[[name]] <- value
    }
    names <- setdiff(names[-1], names(kept))
  }
  if (length(kept)) kept else globalenv()
}

is_among <- function(expression, expressions) any(vapply(expressions, identical, NA, expression))

# Whether some training rows get the same values apart from the others, unlike in rank(x) or cut(x, 3).
is_repeatable <- function(expression, scope, n_rows) {
  whole <- suppressWarnings(eval(expression, scope))
  columns <- Filter(function(x) !is.function(x) && NROW(x) == n_rows, mget(names_in(expression), scope, inherits = TRUE, ifnotfound = list(NULL)))
  spread <- unique(round(seq(n_rows, 1, length.out = 40)))
  plain <- function(x) if (is_label(x)) as.character(x) else as.double(unclass(x))
  agrees <- function(rows) {
    again <- tryCatch(suppressWarnings(eval(expression, lapply(columns, rows_of, rows), scope)), error = function(error) NULL)
    # An error would come again with new rows, and so misleads nobody.
    NROW(again) != length(rows) || isTRUE(all.equal(plain(again), plain(rows_of(whole, rows))))
  }
  all(vapply(list(spread[c(TRUE, FALSE)], utils::head(spread, 2), rev(seq_len(min(n_rows, 2000)))), agrees, NA))
}

# The terms and the offset's expressions, fit to be saved, those of them that new rows could not repeat, and the
# variables that new rows must bring.
detach_model <- function(terms, offset, scope, n_rows) {
  predictors <- as.list(attr(terms, "predvars"))[-(1:2)]
  frozen <- lapply(c(predictors, offset), with_constants, scope, n_rows)
  attr(terms, "predvars") <- as.call(c(as.list(attr(terms, "predvars"))[1:2], unname(frozen[seq_along(predictors)])))
  read <- unique(unlist(lapply(frozen, names_in)))
  variables <- Filter(function(name) !is.null(get0(name, scope)) && !is.function(get0(name, scope)), read)
  called <- setdiff(unlist(lapply(frozen, all.names)), read)
  # update() evaluates the formula as it was written.
  is_constant <- function(name) is.atomic(get0(name, scope)) && length(get0(name, scope)) == 1
  constants <- Filter(is_constant, setdiff(unlist(lapply(c(predictors, offset), names_in)), read))
  environment(terms) <- pared_environment(c(called, constants, setdiff(read, variables)), environment(terms))
  list(
    terms = terms, offset = if (!is.null(offset)) frozen[-seq_along(predictors)], variables = as.character(variables),
    unrepeatable = Filter(function(expression) is.call(expression) && !is_repeatable(expression, scope, n_rows), frozen)
  )
}

# The same expression, with a placeholder for each table, column or function that stands in it as a value.
without_data <- function(expression) {
  if (is_call_to(expression, "~")) return(`attributes<-`(expression, NULL))
  if (is.call(expression)) return(as.call(lapply(as.list(expression), without_data)))
  if (is.name(expression) || is.pairlist(expression)) return(expression)
  if (is.vector(expression) && is.atomic(expression) && length(expression) <= 10) return(unname(expression))
  as.name(paste0("<", class(expression)[1], ">"))
}
