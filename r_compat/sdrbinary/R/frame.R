# From a formula and a data frame to a model matrix, by R's conventions.

# R keeps a variable in the model frame even after `- id` removes it, where its missing values would drop
# rows and its new levels would stop predictions. The formula is rebuilt from its parts, without parsing.
model_terms <- function(formula, data, weights) {
  dot <- if (is.name(weights) && is.data.frame(data)) data[0, names(data) != as.character(weights), drop = FALSE]
  terms <- stats::terms(formula, data = dot %||% data)
  if (attr(terms, "response") == 0) refuse("The formula needs a response, as in y ~ .")
  if (!is.null(attr(terms, "offset"))) refuse("An offset has no meaning in a dimension reduction.")
  if (!length(attr(terms, "term.labels"))) refuse("The formula has no predictors.")
  uses <- attr(terms, "factors") > 0
  if (any(uses[1, ])) refuse("The response is also among the predictors.")
  if (!all(rowSums(uses)[-1] > 0)) {
    variables <- as.list(attr(terms, "variables"))[-1]
    join <- function(parts, by) Reduce(function(left, right) call(by, left, right), parts)
    formula[[3]] <- join(lapply(seq_len(ncol(uses)), function(k) join(variables[uses[, k]], ":")), "+")
    terms <- stats::terms(formula)
  }
  # The columns are centred, so a full set of dummies would be collinear.
  attr(terms, "intercept") <- 1L
  terms
}

# Names a wholly empty column before its rows vanish, and spares a complete table na.omit's copy.
checked_na_action <- function(na.action) {
  function(frame) {
    gaps <- names(frame)[vapply(frame, anyNA, NA)]
    if (!length(gaps)) return(frame)
    empty <- gaps[vapply(frame[gaps], function(x) all(is.na(x)), NA)]
    if (length(empty)) refuse("Every value is missing in ", quoted(empty), ".")
    if (!is.null(na.action)) frame <- match.fun(na.action)(frame)
    if (!nrow(frame)) refuse("Every row has a missing value in one of ", quoted(gaps), ".")
    if (anyNA(frame)) refuse("Missing values remain in ", quoted(gaps), ". Use na.omit or na.exclude.")
    frame
  }
}

# Text is ordered by code point, as in Python, so the fit does not depend on the locale.
levels_of <- function(x) if (is.factor(x)) levels(x) else sort(unique(as_utf8(x)), method = "radix")

is_label <- function(x) is.factor(x) || is.character(x)

as_levels <- function(x, known, name) {
  codes <- if (is.factor(x)) match(as_utf8(levels(x)), as_utf8(known))[x] else match(as_utf8(x), as_utf8(known))
  check_seen(x, codes, known, name)
  structure(codes, levels = known, class = "factor")
}

read_response <- function(y, name) {
  if (NCOL(y) != 1) {
    refuse("The response must be one column with two classes. For counts, use a row per class and weights.")
  }
  if (is.numeric(y)) as.double(y) else as_levels(y, levels_of(y), name)
}

screen_predictors <- function(predictors, n_observations) {
  dated <- vapply(predictors, inherits, NA, c("Date", "POSIXt"))
  if (any(dated)) {
    refuse(
      "Column ", quoted(names(predictors)[dated][1]), " holds dates or times, such as ",
      quoted(format(predictors[dated][[1]][1])), ". Leave it out, or convert it with as.numeric()."
    )
  }
  suspect <- vapply(predictors, function(x) is_label(x) || is.integer(x) && is.vector(x) && !anyDuplicated(x), NA)
  columns <- Map(function(x, name) {
    kind <- if (is.factor(x)) "factor" else typeof(x)
    list(name = name, kind = kind, values = if (is_label(x)) text_list(levels_of(x)) else pack(x))
  }, predictors[suspect], as_utf8(names(predictors)[suspect]))
  if (length(columns)) ask_python("screen", unname(columns), n_observations)
}

# Ordered factors get dummies too, as in Python, unless the factor carries contrasts of its own.
contrasts_of <- function(predictors) {
  coded <- Filter(function(x) is.logical(x) || is_label(x) && length(levels_of(x)) > 1, predictors)
  lapply(coded, function(x) attr(x, "contrasts") %||% "contr.treatment")
}

# The model matrix without its intercept, with the term of each column.
encode <- function(terms, frame, xlevels, contrasts) {
  for (name in names(xlevels)) {
    labels <- as_levels(frame[[name]], xlevels[[name]], name)
    # model.matrix refuses a factor of one level, which is only a constant column.
    frame[[name]] <- if (nlevels(labels) > 1) labels else as.integer(labels) - 1
  }
  x <- stats::model.matrix(terms, frame, if (length(contrasts)) contrasts)
  term <- attr(x, "assign")[-1]
  x <- x[, -1, drop = FALSE]
  attr(x, "term") <- term
  x
}

# R backticks a name that is not syntactic. Without them, it reads as in the data and as in Python.
plain_labels <- function(terms, x) {
  variables <- as.list(attr(terms, "variables"))[-1]
  labels <- attr(terms, "term.labels")
  bare <- match(labels, rownames(attr(terms, "factors")))
  bare[!vapply(variables, is.name, NA)[bare] %in% TRUE] <- NA
  plain <- labels
  plain[!is.na(bare)] <- vapply(variables[bare[!is.na(bare)]], as.character, "")
  term <- attr(x, "term")
  columns <- paste0(as_utf8(plain)[term], as_utf8(substring(colnames(x), nchar(labels)[term] + 1)))
  # Pasting makes the level "2" of x look like the column x2, and names must be unique.
  list(columns = make.unique(ifelse(is.na(bare)[term], colnames(x), columns)), terms = plain[term])
}

# A terms object drags its whole calling environment into a saved file. Only the constants and local
# functions that the formula uses are kept; every other variable must come with new data.
detach_terms <- function(terms, data) {
  home <- environment(terms)
  predictors <- attr(stats::delete.response(terms), "predvars")
  n_rows <- NROW(eval(attr(terms, "variables")[[2]], data, home))
  variables <- all.vars(predictors)
  outside <- setdiff(variables, if (is.list(data)) names(data))
  values <- mget(outside, if (is.environment(data)) data else home, inherits = TRUE, ifnotfound = list(NULL))
  constants <- Filter(function(value) !is.null(value) && NROW(value) != n_rows, values)
  called <- setdiff(all.names(predictors), variables)
  local <- Filter(function(name) {
    !identical(get0(name, home, "function"), get0(name, globalenv(), "function"))
  }, called)
  kept <- c(constants, mget(local, home, "function", ifnotfound = list(NULL), inherits = TRUE))
  environment(terms) <- if (length(kept)) list2env(kept, parent = globalenv()) else globalenv()
  list(terms = terms, variables = setdiff(variables, names(constants)))
}
