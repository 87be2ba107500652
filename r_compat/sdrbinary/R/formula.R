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
      paste0("To give each stratum its own log odds, pass adjust = ~ factor(", group, ").")
    } else if (is_call_to(variable, "weights")) {
      paste0("Pass weights = ", group, ".")
    }
    if (!is.null(meant)) refuse("The formula holds ", quoted(deparse1(variable)), ", which is no predictor. ", meant)
  }
}

# The terms of a formula, without the variables that `-` removed: model.frame would let their missing values
# drop rows, and their new levels stop predictions.
read_formula <- function(formula, data, dot, what) {
  terms <- stats::terms(formula, data = dot)
  variables <- variables_of(terms)
  check_notation(variables)
  parts <- term_parts(terms)
  response <- if (attr(terms, "response")) variables[[1]]
  offsets <- lapply(variables[attr(terms, "offset")], `[[`, 2)
  bare <- vapply(Filter(is.name, variables), as.character, "")
  outside <- setdiff(bare, if (is.list(data)) names(data))
  home <- if (is.environment(data)) data else environment(formula)
  found <- vapply(outside, function(name) exists(name, home) && !is.function(get(name, home)), NA)
  # A name removed from the dot must be a column, whatever the workspace holds.
  if ("." %in% all.vars(formula)) found <- found & outside %in% unlist(lapply(c(response, unlist(parts)), names_in))
  refuse_absent(outside[!found], what, data)
  list(response = response, parts = parts, offsets = offsets)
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
  home <- environment(formula)
  adjusting <- if (length(adjust)) read_formula(option_formula(adjust, "adjust", home), data, NULL, "adjust")
  in_offsets <- function(e) if (is_call_to(e, "offset")) names_in(e) else if (is.call(e)) lapply(e, in_offsets)
  taken <- c(taken, unlist(c(in_offsets(formula), lapply(c(unlist(adjusting$parts), adjusting$offsets), names_in))))
  dot <- if (is.list(data)) list2DF(lapply(as.list(data)[!names(data) %in% taken], function(x) logical()))
  main <- read_formula(formula, data, dot, "The formula")
  predictors <- main$parts[!term_keys(main$parts) %in% term_keys(adjusting$parts)]
  if (!length(predictors)) refuse("The formula has no predictors.")
  parts <- c(predictors, adjusting$parts)
  if (any(vapply(unlist(parts), identical, NA, main$response))) refuse("The response is also among the predictors.")
  formula[[3]] <- joined(lapply(parts, joined, ":"), "+")
  # This has an intercept always: the columns are centred, so a full set of dummies would be collinear.
  terms <- stats::terms(formula)
  list(
    terms = terms, offsets = c(main$offsets, adjusting$offsets),
    adjusting = term_keys(term_parts(terms)) %in% term_keys(adjusting$parts)
  )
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
