# From a formula and the options that name columns to the terms of the model.

is_call_to <- function(expression, functions) {
  if (!is.call(expression)) return(FALSE)
  called <- expression[[1]]
  if (is.call(called) && identical(called[[1]], quote(`::`))) called <- called[[3]]
  is.name(called) && as.character(called) %in% functions
}

# As all.vars, but the `unit` of `o$unit` is no variable.
names_in <- function(expression) {
  if (is.name(expression)) return(setdiff(as.character(expression), ""))
  if (!is.call(expression) || is_call_to(expression, c("::", ":::"))) return(character())
  parts <- if (is_call_to(expression, c("$", "@"))) list(expression[[2]]) else as.list(expression)[-1]
  unique(as.character(unlist(lapply(parts, names_in))))
}

joined <- function(parts, by) Reduce(function(left, right) call(by, left, right), parts)

variables_of <- function(terms) as.list(attr(terms, "variables"))[-1]

# Each term as the list of its variables, which unlike its label needs no parsing.
term_parts <- function(terms) {
  variables <- variables_of(terms)
  lapply(seq_along(attr(terms, "term.labels")), function(k) variables[attr(terms, "factors")[, k] > 0])
}

# The same for a:b and b:a.
term_keys <- function(parts) vapply(parts, function(part) deparse1(sort(vapply(part, deparse1, ""))), "")

refuse_absent <- function(absent, what, data) {
  if (!length(absent)) return()
  columns <- if (is.list(data)) paste0(" The columns are ", quoted(names(data)), ".")
  refuse(what, " names ", quoted(absent), ", which is not a column.", columns)
}

# Other packages' notation, which model.frame would evaluate to an ordinary predictor.
check_notation <- function(variables) {
  for (variable in variables) {
    group <- if (is.call(variable)) deparse1(variable[[length(variable)]])
    meant <- if (is_call_to(variable, c("|", "||", "cluster", "frailty", "Error"))) {
      paste0("For rows that are not independent, pass cluster = ", group, ".")
    } else if (is_call_to(variable, "strata")) {
      paste0(
        "For a survey's sampling strata, pass strata = ", group, ". Matched sets need conditional logistic ",
        "regression, such as survival::clogit, which this package does not fit."
      )
    } else if (is_call_to(variable, "weights")) {
      paste0("Pass weights = ", group, ".")
    }
    if (!is.null(meant)) refuse("The formula holds ", quoted(deparse1(variable)), ", which is no predictor. ", meant)
  }
}

refuse_censored <- function() {
  refuse(
    "The response is a censored time, and this package fits classes. Do not drop the censored rows or code them as ",
    "missing, which biases the risks. Fix a horizon, and pass censoring weights as sampling weights: see ",
    "'Censored outcomes' in ?wopg or docs/studies.md."
  )
}

# The dot spelt out as the columns that the response, the offsets and the options have not `taken`.
without_dot <- function(formula, data, taken) {
  if (!is.list(data) || !"." %in% all.vars(formula[[3]])) return(formula)
  written <- stats::terms(formula, allowDotAsName = TRUE)
  taken <- c(taken, unlist(lapply(variables_of(written)[c(1, attr(written, "offset"))], names_in)))
  columns <- joined(lapply(setdiff(names(data), c(taken, "")), as.name), "+")
  formula[[3]] <- do.call(substitute, list(formula[[3]], list(. = columns %||% 1)))
  formula
}

read_formula <- function(formula, data, what) {
  terms <- stats::terms(formula)
  variables <- variables_of(terms)
  check_notation(Filter(is.call, variables))
  parts <- term_parts(terms)
  response <- if (attr(terms, "response")) variables[[1]]
  outside <- setdiff(vapply(Filter(is.name, variables), as.character, ""), if (is.list(data)) names(data))
  home <- if (is.environment(data)) data else environment(formula)
  found <- vapply(outside, function(name) exists(name, home) && !is.function(get(name, home)), NA)
  # A name that `-` removes must be a column, whatever the workspace holds.
  if (is.list(data) && length(outside)) found <- found & outside %in% unlist(lapply(c(response, unlist(parts)), names_in))
  refuse_absent(outside[!found], what, data)
  list(terms = terms, response = response, parts = parts, offsets = lapply(variables[attr(terms, "offset")], `[[`, 2))
}

# `adjust` and `keep` take names or a one-sided formula.
option_formula <- function(value, option, home) {
  if (is.character(value) && length(value) && !anyNA(value) && all(nzchar(value))) {
    return(stats::as.formula(call("~", joined(lapply(value, as.name), "+")), home))
  }
  if (!inherits(value, "formula") || length(value) != 2) {
    refuse(option, " must be names of columns or a one-sided formula, as in ~ age + sex.")
  }
  value
}

# The terms of the predictors and the adjusting terms together, so that R codes their factors as one model.
# `taken` names the columns that options read, which are not part of the dot.
model_terms <- function(formula, data, adjust, taken) {
  if (length(formula) != 3) refuse("The formula needs a response, as in y ~ .")
  if (is_call_to(formula[[2]], "Surv")) refuse_censored()
  adjusting <- if (length(adjust)) read_formula(option_formula(adjust, "adjust", environment(formula)), data, "adjust")
  taken <- c(taken, unlist(lapply(c(unlist(adjusting$parts), adjusting$offsets), names_in)))
  main <- read_formula(without_dot(formula, data, taken), data, "The formula")
  adjusts <- function(parts) if (is.null(adjusting)) logical(length(parts)) else term_keys(parts) %in% term_keys(adjusting$parts)
  predictors <- main$parts[!adjusts(main$parts)]
  if (!length(predictors)) refuse("The formula has no predictors.")
  parts <- c(predictors, adjusting$parts)
  if (any(vapply(unlist(parts), identical, NA, main$response))) refuse("The response is also among the predictors.")
  terms <- main$terms
  # model.frame would keep a variable that `-` removed, and let its missing values drop rows.
  if (!is.null(adjusting) || any(rowSums(attr(terms, "factors"))[-1] == 0)) {
    formula[[3]] <- joined(lapply(parts, joined, ":"), "+")
    terms <- stats::terms(formula)
    parts <- term_parts(terms)
  }
  # The columns are centred, so a full set of dummies would be collinear.
  attr(terms, "intercept") <- 1L
  list(terms = terms, formula = stats::formula(main$terms), offsets = c(main$offsets, adjusting$offsets), adjusting = adjusts(parts))
}

# Which terms `keep` names, by their labels or by a variable that they read.
kept_terms <- function(keep, terms, adjusting) {
  parts <- term_parts(terms)
  wanted <- term_parts(stats::terms(option_formula(keep, "keep", emptyenv())))
  found <- lapply(wanted, function(part) {
    same <- term_keys(parts) == term_keys(list(part))
    if (any(same) || length(part) > 1 || !is.name(part[[1]])) return(same & !adjusting)
    name <- as.character(part[[1]])
    reads <- vapply(parts, function(other) name %in% unlist(lapply(other, names_in)), NA)
    (reads | attr(terms, "term.labels") == name) & !adjusting
  })
  unknown <- vapply(lapply(wanted[!vapply(found, any, NA)], joined, ":"), deparse1, "")
  if (length(unknown)) refuse("keep names ", quoted(unknown), ", which is not among the predictors of the directions.")
  Reduce(`|`, found, FALSE)
}
