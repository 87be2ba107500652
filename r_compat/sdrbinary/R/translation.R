# The terms of a fit made in R, as the recipe's trees, so that it scores new rows without its formula.

# In functions of base R that the recipe has under another name, the name that it has.
renamed_operations <- c(
  "%%" = "mod", "%/%" = "div", pmin = "minimum", pmax = "maximum", ceiling = "ceil", asin = "arcsin", atan = "arctan",
  asinh = "arcsinh", "&" = "both", "|" = "either"
)
same_operations <- c(
  "+", "-", "*", "/", "^", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign", "floor", "sin", "cos", "tan", "tanh"
)
comparisons <- c("<", "<=", ">", ">=", "==", "!=")
basis_packages <- c(bs = "splines", ns = "splines", poly = "stats", rcs = "rms")

refuse_inexpressible <- function(terms) {
  refuse("A saved fit holds no code, so it cannot express ", quoted(terms), ". Compute it as a column of the table, and fit again.")
}

inexpressible <- function() stop(errorCondition("inexpressible", class = "sdrbinary_inexpressible"))

operation <- function(op, ...) list(op = op, args = list(...))

number_tree <- function(value) {
  if (!(is.numeric(value) || is.logical(value)) || length(value) != 1) inexpressible()
  list(op = "number", value = as.double(value))
}

# The name of the function that `expression` calls, if it is the one that the package `home` has under that name.
called_name <- function(expression, fit, homes = "base") {
  called <- expression[[1]]
  is_qualified <- is_call_to(called, "::")
  if (!is.name(called) && !is_qualified) inexpressible()
  name <- as.character(if (is_qualified) called[[3]] else called)
  home <- if (is_qualified) as.character(called[[2]]) else {
    own <- get0(name, environment(fit$terms), mode = "function")
    if (is.primitive(own) && identical(own, get0(name, baseenv()))) "base" else environmentName(environment(own))
  }
  if (home %in% homes && (is_qualified || identical(own, get0(name, asNamespace(home))))) name else ""
}

label_test <- function(variable, labels, fit) {
  if (!is.name(variable) || !as.character(variable) %in% fit$variables) inexpressible()
  list(op = "among", name = as_utf8(variable), labels = as_utf8(labels))
}

# As R has it, a comparison with a missing value is missing.
call_tree <- function(name, arguments, fit) {
  texts <- vapply(arguments, is.character, NA)
  if (name %in% c("==", "!=", "%in%") && identical(unname(texts), c(FALSE, TRUE))) {
    among <- label_test(arguments[[1]], arguments[[2]], fit)
    return(switch(name, "==" = among, "!=" = operation("not", among), operation("filled", among, number_tree(0))))
  }
  if (name == "scale") {
    given <- as.list(match.call(scale, as.call(c(quote(scale), arguments))))
    if (isTRUE(given$center %||% TRUE) || isTRUE(given$scale %||% TRUE)) inexpressible()
    centred <- operation("-", expression_tree(given$x, fit), number_tree(given$center))
    return(operation("/", centred, number_tree(if (isFALSE(given$scale)) 1 else given$scale)))
  }
  if (any(nzchar(names(arguments))) && !(name == "log" && identical(names(arguments), c("", "base")))) inexpressible()
  trees <- unname(lapply(arguments, expression_tree, fit))
  applied <- function(op) list(op = op, args = trees)
  if (name %in% c("(", "I", "as.numeric", "as.double") && length(trees) == 1) return(trees[[1]])
  if (name %in% same_operations) return(applied(name))
  if (name %in% names(renamed_operations) && length(trees) == 2 - name %in% c("ceiling", "asin", "atan", "asinh")) {
    return(applied(renamed_operations[[name]]))
  }
  if (name %in% comparisons) return(do.call(operation, c(list("given", applied(name)), trees)))
  switch(name,
    log = if (length(trees) == 1) applied("log") else operation("/", operation("log", trees[[1]]), operation("log", trees[[2]])),
    "!" = operation("not", operation("both", trees[[1]], number_tree(1))),
    ifelse = operation("given", applied("where"), trees[[1]]),
    is.na = applied("absent"),
    as.integer = operation("*", operation("sign", trees[[1]]), operation("floor", operation("abs", trees[[1]]))),
    inexpressible()
  )
}

# Of an expression that gives one number for each row. A time or a factor would lose its units or its order.
expression_tree <- function(expression, fit) {
  if (is.call(expression)) return(call_tree(called_name(expression, fit), as.list(expression)[-1], fit))
  if (!is.name(expression)) return(number_tree(expression))
  name <- as.character(expression)
  prototype <- fit$prototypes[[name]]
  if (!name %in% fit$variables || is_label(prototype) || is_time(prototype) || inherits(prototype, "difftime")) inexpressible()
  list(op = "column", name = as_utf8(name))
}

# A spline or a polynomial basis is a polynomial between its knots: the one through Chebyshev's nodes there.
basis_trees <- function(expression, name, fit) {
  x <- expression_tree(expression[[2]], fit)
  if (nzchar(c(names(expression), "", "")[2]) && names(expression)[2] != "x" || length(names_in(expression[-2]))) inexpressible()
  basis <- function(values) {
    expression[[2]] <- quote(x)
    suppressWarnings(eval(expression, list(x = values), environment(fit$terms)))
  }
  if (name == "poly" && is.null(expression[["coefs"]])) {
    return(lapply(seq_len(ncol(basis(c(0, 1)))), function(power) operation("^", x, number_tree(power))))
  }
  about <- attributes(basis(c(0, 1)))
  knots <- sort(unique(unname(c(about[["knots"]], about[["Boundary.knots"]], about[["parms"]]))))
  edges <- if (name == "poly") {
    about$coefs$alpha[1] + c(-2, 2) * sqrt(about$coefs$norm2[3] / about$coefs$norm2[2])
  } else {
    c(2 * knots[1] - knots[2], knots, 2 * knots[length(knots)] - knots[length(knots) - 1])
  }
  powers <- 0:max(about[["degree"]] %||% 3)
  nodes <- cos(pi * (powers + 0.5) / length(powers))
  middles <- (edges[-1] + edges[-length(edges)]) / 2
  pieces <- Map(function(middle, half) {
    at <- middle + half * nodes
    found <- solve(outer((at - middle) / half, powers, `^`), matrix(basis(at), length(at)))
    # Beside a piece's largest coefficient this is rounding, which would grow beyond the knots.
    found * (abs(found) >= 1e-14 * by_column(apply(abs(found), 2, max), found))
  }, middles, diff(edges) / 2)
  probes <- c(edges, middles + diff(edges) / 6)
  wanted <- matrix(basis(probes), length(probes))
  lapply(seq_len(ncol(wanted)), function(j) {
    values <- do.call(rbind, lapply(pieces, function(piece) piece[, j]))
    if (!isTRUE(max(abs(piecewise(probes, edges, values) - wanted[, j])) <= 1e-11 * max(abs(wanted[, j])))) inexpressible()
    c(operation("piecewise", x), list(edges = edges, values = values))
  })
}

# The variable whose labels a factor has, through calls that only order them.
labelled_variable <- function(expression, fit) {
  if (is.name(expression)) return(as_utf8(expression))
  name <- called_name(expression, fit, c("base", "stats"))
  relabels <- name %in% c("factor", "ordered") && !is.null(match.call(factor, expression)[["labels"]])
  if (relabels || !name %in% c("factor", "as.factor", "ordered", "as.ordered", "as.character", "relevel", "droplevels", "C")) inexpressible()
  labelled_variable(expression[[2]], fit)
}

# (levels, columns): a factor's part in a term, as model.matrix codes it.
factor_coding <- function(levels, contrasts, reduced) {
  if (!reduced) return(diag(length(levels)))
  if (length(levels) == 1) return(matrix(0))
  unname(stats::model.matrix(~ f, data.frame(f = factor(levels, levels)), list(f = contrasts))[, -1, drop = FALSE])
}

# A tree for each column of the k-th variable of the model frame. `factors` names those that the recipe lists.
variable_trees <- function(fit, k, reduced, factors) {
  expression <- attr(fit$terms, "predvars")[[k + 1]]
  kind <- attr(fit$terms, "dataClasses")[k]
  name <- names(kind)
  coding <- fit$coding
  if (is_among(expression, fit[["unrepeatable"]])) inexpressible()
  if (!is.null(levels <- coding$xlevels[[name]])) {
    values <- factor_coding(levels, coding$contrasts[[name]], reduced)
    values <- rbind(values, (coding$shares[[name]] %*% values)[rep(1, length(coding$empty[[name]])), , drop = FALSE])
    read <- list(op = "coded", name = labelled_variable(expression, fit), factor = match(name, factors))
    return(lapply(seq_len(ncol(values)), function(j) c(read, list(values = values[, j]))))
  }
  if (kind == "logical") {
    values <- factor_coding(c("FALSE", "TRUE"), coding$contrasts[[name]], reduced)
    flag <- expression_tree(expression, fit)
    return(Map(function(no, yes) operation("+", number_tree(no), operation("*", number_tree(yes - no), flag)), values[1, ], values[2, ]))
  }
  basis <- if (is.call(expression)) called_name(expression, fit, basis_packages)
  if (isTRUE(basis %in% names(basis_packages))) return(basis_trees(expression, basis, fit))
  if (!kind %in% c("numeric", "nmatrix.1")) inexpressible()
  list(expression_tree(expression, fit))
}

# Each column of one variable times each of the next, the first fastest. The columns of a matrix are read by name.
term_trees <- function(fit, term, factors) {
  usage <- attr(fit$terms, "factors")[, term]
  used <- unname(which(usage > 0))
  is_matrix <- length(used) == 1 && is.name(attr(fit$terms, "predvars")[[used + 1]]) && startsWith(attr(fit$terms, "dataClasses")[used], "nmatrix")
  if (is_matrix) return(lapply(fit$coding$columns[fit$coding$term == term], function(name) list(op = "column", name = name)))
  parts <- lapply(used, function(k) variable_trees(fit, k, usage[k] == 1, factors))
  Reduce(function(first, second) do.call(c, lapply(second, function(b) lapply(first, function(a) operation("*", a, b)))), parts)
}

tree_depth <- function(tree) 1 + max(0, vapply(tree[["args"]], tree_depth, 0))

or_refused <- function(trees, label) {
  tryCatch(if (max(vapply(trees, tree_depth, 0)) < 98) trees else inexpressible(), sdrbinary_inexpressible = function(cause) refuse_inexpressible(label))
}

# The recipe and the offset of a fit made in R. Its own recipe starts from the model matrix.
portable_model <- function(fit) {
  coding <- fit$coding
  recipe <- fit$recipe
  terms <- unique(coding$term[coding$columns %in% unlist(lapply(recipe$columns, names_read))])
  in_use <- rowSums(attr(fit$terms, "factors")[, terms, drop = FALSE]) > 0
  variables <- names(attr(fit$terms, "dataClasses"))[seq_along(in_use)]
  factors <- intersect(variables[in_use], names(coding$xlevels))
  trees <- vector("list", length(coding$columns))
  for (term in terms) trees[coding$term == term] <- or_refused(term_trees(fit, term, factors), coding$labels[term])
  recipe$factors <- lapply(factors, function(name) {
    variable <- labelled_variable(attr(fit$terms, "predvars")[[match(name, variables) + 1]], fit)
    list(name = variable, kind = "text", levels = as_utf8(c(coding$xlevels[[name]], coding$empty[[name]])))
  })
  from_variables <- function(tree) {
    if (tree$op == "column") return(trees[[match(tree$name, coding$columns)]])
    if (length(tree[["args"]])) tree$args <- lapply(tree$args, from_variables)
    tree
  }
  recipe$columns <- lapply(recipe$columns, from_variables)
  matrices <- names(Filter(function(kind) startsWith(kind, "nmatrix"), attr(fit$terms, "dataClasses")))
  spread <- lapply(fit$variables, function(name) if (name %in% matrices) coding$columns[coding$labels[coding$term] == name] else name)
  recipe$layouts <- list(as_utf8(unlist(spread)))
  list(recipe, if (!is.null(fit[["offset"]])) portable_offset(fit))
}

# An offset that was given as values, as in `offset = table$time`, must be given again with new rows.
portable_offset <- function(fit) {
  tree <- function(part) if (!is.null(part)) or_refused(list(expression_tree(part, fit)), deparse1(without_data(part)))[[1]]
  given <- fit$offset[["replaceable"]]
  is_values <- !length(intersect(names_in(given), fit$variables)) || any(c("$", "[", "[[") %in% all.names(given))
  list(always = tree(fit$offset[["always"]]), replaceable = if (!is_values) tree(given))
}
