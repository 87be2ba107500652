# From a formula and a data frame to the rows of the model, by glm's conventions.

# What `weights` or `offset` gives: an expression in the columns, a one-sided formula, or a name.
option_expression <- function(expression, option, data, home) {
  if (is.call(expression) && !is_call_to(expression, "~")) return(expression)
  if (is.name(expression) && as.character(expression) %in% names(data)) return(expression)
  if (is.name(expression) && !exists(as.character(expression), home)) refuse_absent(expression, option, data)
  value <- eval(expression, home)
  if (is.null(value)) return(NULL)
  if (inherits(value, "formula")) {
    if (length(value) != 2) refuse(option, " takes a one-sided formula, as in ~ w.")
    return(value[[2]])
  }
  if (!is.character(value) || length(value) != 1) return(expression)
  refuse_absent(setdiff(value, names(data)), option, data)
  as.name(value)
}

operands <- function(expression, operators) {
  if (is_call_to(expression, operators)) do.call(c, lapply(as.list(expression)[-1], operands, operators)) else list(expression)
}

# The columns whose combinations are the groups of `cluster` or `strata`. As in a formula, a:b, a/b, a*b and
# a^b join columns, and are no arithmetic.
grouping_parts <- function(expression, option, data, home) {
  if (is.null(expression)) return(list())
  joins <- c(":", "/", "*", "^", "%in%", "(")
  parts <- operands(expression, c(joins, "+", "-", "|"))
  # With one variable, as in 1:n or id / 10, there is nothing to join.
  if (sum(vapply(parts, is.language, NA)) > 1) {
    if (identical(parts, operands(expression, joins)) && all(vapply(parts, is.language, NA))) {
      return(do.call(c, lapply(parts, grouping_parts, option, data, home)))
    }
    refuse(
      option, " takes one grouping, and ", quoted(deparse1(expression)), " could mean several. ",
      "For a group for each combination, write ~ a:b. For arithmetic, use I()."
    )
  }
  if (is.name(expression) && !as.character(expression) %in% names(data) && !exists(as.character(expression), home)) {
    refuse_absent(expression, option, data)
  }
  value <- eval(expression, data, home)
  if (inherits(value, "formula")) {
    if (length(value) != 2) refuse(option, " takes a one-sided formula, as in ~ id.")
    return(grouping_parts(value[[2]], option, data, environment(value)))
  }
  is_names <- is.character(value) && (length(value) == 1 || is.data.frame(data) && length(value) < nrow(data) && value[1] %in% names(data))
  if (is_names) {
    refuse_absent(setdiff(value, names(data)), option, data)
    return(lapply(value, function(name) list(reads = name, values = data[[name]])))
  }
  if (is.matrix(value)) value <- matrix_columns(value)
  reads <- c(columns_read(expression, data, home), if (is.list(value)) names(value))
  columns <- if (is.data.frame(value) || is.list(value) && !is.object(value)) value else if (!is.null(value)) list(value)
  lapply(unname(columns), function(values) list(reads = reads, values = values))
}

# A number for each combination. Strata keep their labels, for messages; a fit holds no identifier of a cluster.
group_codes <- function(parts, option, n_rows) {
  if (!length(parts)) return(NULL)
  values <- lapply(parts, `[[`, "values")
  for (x in Filter(function(x) is.double(x) && !is.object(x) && any(is.finite(x) & abs(x) >= 2^53), values)) {
    refuse(option, " holds numbers too long for a double, so different labels may have become one. Read the column as text.")
  }
  codes <- lapply(values, one_per_row, option, n_rows, numeric = FALSE)
  codes <- Reduce(function(outer, inner) cluster_codes(outer * as.double(n_rows) + inner), codes)
  if (option == "cluster") return(codes)
  first <- match(seq_len(max(0, codes, na.rm = TRUE)), codes)
  labels <- do.call(paste, c(lapply(values, function(x) as.character(x[first])), sep = ":"))
  structure(codes, levels = make.unique(labels), class = "factor")
}

# The columns of `data` that hold these values. Their first rows rule most of them out.
copies_in <- function(data, values) {
  if (!is.list(data) || !is.atomic(values) || length(values) < 2) return(NULL)
  same <- function(a, b) if (is.numeric(a) && is.numeric(b)) isTRUE(all.equal(c(a), c(b), 1e-12, check.attributes = FALSE)) else identical(paste(a), paste(b))
  names(Filter(function(column) length(column) == length(values) && same(column[1:2], values[1:2]) && same(column, values), data))
}

# The names that an option reads, as `w` in w / 2 or I(w / 2), or by its values in table$w / 2 or in a copy of it.
columns_read <- function(expression, data, home) {
  if (is.name(expression) && as.character(expression) %in% names(data)) return(names_in(expression))
  if (!is.call(expression) || is_call_to(expression, c("$", "[[", "[", "@", "::", ":::"))) {
    value <- tryCatch(eval(expression, data, home), error = function(cause) NULL)
    return(c(names_in(expression), copies_in(data, value)))
  }
  unlist(lapply(as.list(expression)[-1], columns_read, data, home))
}

one_per_row <- function(values, option, n_rows, numeric = TRUE) {
  if (is.null(values)) return(NULL)
  if (!is.atomic(values) || length(values) != n_rows) {
    refuse(option, " must have a value for each of the ", counted(n_rows), " rows; it has ", counted(length(values)), ".")
  }
  if (numeric && !is.numeric(values)) refuse(option, " must be numbers.")
  if (numeric) as.double(unclass(values)) else cluster_codes(values)
}

# `offset` in predict stands for the `replaceable` part: the argument's, or without one the formula's.
# That part has no expression if it was given as values.
offset_parts <- function(of_formula, of_argument) {
  if (is.null(of_argument)) return(if (length(of_formula)) list(replaceable = joined(of_formula, "+")))
  Filter(is.language, list(always = joined(of_formula, "+"), replaceable = of_argument))
}

subset_rows <- function(subset, names) {
  rows <- if (is.character(subset)) match(subset, names) else seq_along(names)[subset]
  rows[!is.na(rows)]
}

# Every row, missing cells and all: `frame`, the `design` columns beside it, and the `variables` that it hides.
model_rows <- function(formula, data, adjust, unevaluated, taken = NULL) {
  if (is.matrix(data)) data <- as.data.frame(data)
  if (is.data.frame(data) && anyDuplicated(names(data))) {
    refuse("Duplicate column names: ", quoted(unique(names(data)[duplicated(names(data))])), ".")
  }
  home <- if (is.environment(data)) data else environment(formula)
  options <- c(weights = "weights", offset = "offset")
  given <- lapply(options, function(option) option_expression(unevaluated[[option]], option, data, home))
  groups <- lapply(c(cluster = "cluster", strata = "strata"), function(option) grouping_parts(unevaluated[[option]], option, data, home))
  grouping <- unlist(lapply(c(groups$cluster, groups$strata), `[[`, "reads"))
  taken <- c(taken, unlist(lapply(given, columns_read, data, home)), grouping)
  model <- model_terms(formula, data, adjust, taken)
  offsets <- c(model$offsets, if (!is.null(given$offset)) list(given$offset))
  read <- lapply(c(attr(model$terms, "variables"), offsets, list(given$weights, unevaluated$subset)), names_in)
  scope <- scope_of(unique(unlist(read)), data, home)
  frame <- stats::model.frame(model$terms, scope, na.action = NULL)
  n_rows <- nrow(frame)
  if (inherits(frame[[1]], "Surv")) refuse_censored()
  attr(attr(frame, "terms"), "predvars")[[2]] <- with_constants(variables_of(model$terms)[[1]], scope, n_rows)
  if (is.data.frame(data) && nrow(data) == n_rows) attr(frame, "row.names") <- .row_names_info(data, 0L)
  design <- list2DF(nrow = n_rows, Filter(Negate(is.null), list(
    weights = one_per_row(eval(given$weights, scope), "weights", n_rows),
    cluster = group_codes(groups$cluster, "cluster", n_rows),
    strata = group_codes(groups$strata, "strata", n_rows),
    offset = Reduce(`+`, lapply(offsets, function(part) one_per_row(eval(part, scope), "offset", n_rows)))
  )))
  detached <- detach_model(attr(frame, "terms"), offset_parts(model$offsets, given$offset), scope, n_rows)
  attr(frame, "terms") <- detached$terms
  values <- Filter(is.atomic, mget(detached$variables, scope, inherits = TRUE))
  rows <- list(frame = frame, design = design, variables = values[!names(values) %in% names(frame)])
  subset <- eval(unevaluated$subset, scope)
  if (!is.null(subset)) rows <- some_rows(rows, subset_rows(subset, row.names(frame)))
  if (!nrow(rows$frame)) refuse("The table has no rows.")
  c(detached, list(
    rows = rows, adjusting = model$adjusting, apart = matrix_terms(frame, scope) & !model$adjusting,
    formula = `environment<-`(model$formula, environment(detached$terms)),
    offset_name = if (length(offsets)) as_utf8(shortened(deparse1(without_data(joined(offsets, "+"))))),
    prototypes = lapply(Filter(function(x) is.object(x) || is.matrix(x), values), prototype_of)
  ))
}

some_rows <- function(rows, which) {
  list(frame = rows_of(rows$frame, which), design = rows_of(rows$design, which), variables = lapply(rows$variables, rows_of, which))
}

# Marks the rows that `na.action` keeps as `used`. The others go to Python too, which counts and compares them.
apply_na_action <- function(rows, na.action, impute) {
  checked <- if (impute) 1 else seq_along(rows$frame)
  whole <- rows$frame[checked]
  whole[sprintf("(%s)", names(rows$design))] <- rows$design
  gaps <- names(whole)[vapply(whole, anyNA, NA)]
  if (!length(gaps)) return(c(rows, list(used = rep(TRUE, nrow(whole)))))
  kept <- if (is.null(na.action)) whole else match.fun(na.action)(whole)
  if (anyNA(kept)) {
    refuse("Missing values remain in ", quoted(gaps), ". Use na.omit, na.exclude or missing = \"impute\".")
  }
  used <- row.names(whole) %in% row.names(kept)
  complete <- stats::complete.cases(whole)
  if (any(used & !complete)) rows$frame[used, checked] <- kept[checked] # na.action has filled cells in
  sent <- used | !complete # Python would keep a complete row
  c(if (all(sent)) rows else some_rows(rows, sent), list(used = used[sent], na.action = attr(kept, "na.action")))
}

# How an error names a row: by its name if that is a number.
row_numbers <- function(frame) if (is.character(attr(frame, "row.names"))) seq_len(nrow(frame)) else attr(frame, "row.names")

# Python's rules refuse identifiers, dates and numbers as text, before R makes their dummies.
screen_columns <- function(rows, weight_type) {
  frame <- rows$frame
  if (NCOL(frame[[1]]) != 1) refuse("The response must be one column of classes. For counts, use a row per class and weights.")
  measured <- function(x) is.double(x) && !is.object(x) && is.finite(sum(x)) && any(utils::head(x, 100) %% 1 != 0)
  suspect <- Filter(function(x) NCOL(x) == 1 && !is.complex(x) && !measured(x), as.list(frame)[-1])
  if (!length(suspect)) return()
  sent <- c(as.list(frame)[1], suspect)
  columns <- Map(function(flat, name) {
    list(name = name, kind = flat[[1]], values = pack(flat[[2]]), levels = text_list(flat[[3]]))
  }, lapply(sent, flatten_column), as_utf8(names(sent)))
  weights <- rows$design$weights
  ask_python("screen_columns", unname(columns), if (!is.null(weights)) pack(weights), pack(row_numbers(frame)), weight_type)
}
