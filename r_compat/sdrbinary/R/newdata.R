# New rows, as the covariates of the risk. Only the variables that the fit uses are read.

check_columns <- function(absent, used, data) {
  if (length(absent)) refuse("The new data lack ", quoted(absent), ".")
  repeated <- intersect(used, names(data)[duplicated(names(data))])
  if (length(repeated)) refuse("Duplicate column names: ", quoted(repeated), ".")
}

# No rows, but all that gives a variable's numbers their meaning: levels, units, or the names of columns.
prototype_of <- function(x) rows_of(x, 0)

like_prototype <- function(x, prototype, name) {
  if (is.factor(prototype)) {
    known <- union(as_utf8(levels(prototype)), as_utf8(x[!is.na(x)]))
    return(structure(label_codes(x, known), levels = known, class = class(prototype)))
  }
  if (inherits(prototype, "difftime") && inherits(x, "difftime")) return(`units<-`(x, units(prototype)))
  if (is_time(prototype) && !inherits(x, class(prototype)[1])) {
    refuse("Column ", quoted(name), " must have the class ", class(prototype)[1], ", as it had in the fit.")
  }
  wanted <- colnames(prototype)
  if (is.null(wanted) || is.null(colnames(x)) || identical(wanted, colnames(x))) return(x)
  if (anyDuplicated(wanted) || anyDuplicated(colnames(x)) || !all(wanted %in% colnames(x))) {
    refuse("The matrix ", quoted(name), " must have the columns ", quoted(wanted), "; it has ", quoted(colnames(x)), ".")
  }
  x[, match(wanted, colnames(x)), drop = FALSE]
}

evaluate_in <- function(expressions, fit, data) {
  for (expression in Filter(function(each) is_among(each, fit[["unrepeatable"]]), expressions)) {
    refuse(
      "New rows cannot be scored, because ", quoted(shortened(deparse1(without_data(expression)))), " depends on the other rows ",
      "of the table. Use scale() or poly(), which remember the training rows, or compute the column before fitting."
    )
  }
  read <- intersect(unlist(lapply(expressions, names_in)), fit$variables)
  # Without this check, R would quietly take a variable of the same name from the workspace.
  check_columns(setdiff(read, names(data)), read, data)
  values <- lapply(as.list(data)[read], readable)
  for (name in intersect(read, names(fit$prototypes))) {
    values[[name]] <- like_prototype(values[[name]], fit$prototypes[[name]], name)
  }
  lapply(expressions, eval, list2env(values, parent = environment(fit$terms)))
}

# A variable of the model frame, of the `kind` that it had in the fit. One that is not needed is NULL.
frame_column <- function(value, kind, name, n_rows, levels) {
  if (!is.null(levels)) return(value %||% rep(levels[1], n_rows))
  if (kind == "logical") {
    codes <- label_codes(value %||% logical(n_rows), c("FALSE", "TRUE"))
    check_seen(value, is.na(codes) & !is.na(value), c("FALSE", "TRUE"), name)
    return(codes == 2)
  }
  if (!startsWith(kind, "nmatrix.")) return(if (is.null(value)) numeric(n_rows) else as_numbers(without_units(value), name))
  width <- as.integer(substring(kind, 9))
  if (!is.null(value) && NCOL(value) != width) refuse(quoted(name), " must have ", width, " columns; it has ", NCOL(value), ".")
  matrix(if (is.null(value)) 0 else as_numbers(c(unclass(value)), name), n_rows, width)
}

without_units <- function(x) if (inherits(x, "difftime")) as.double(x) else x

# The model matrix of a fit made in R. Only the `wanted` columns are sure to be right.
terms_matrix <- function(fit, data, wanted = fit$coding$columns) {
  terms <- stats::delete.response(fit$terms)
  coding <- fit$coding
  needed <- rowSums(attr(terms, "factors")[, coding$term[coding$columns %in% wanted], drop = FALSE]) > 0
  kinds <- attr(fit$terms, "dataClasses")[1 + seq_along(needed)]
  values <- vector("list", length(needed))
  values[needed] <- evaluate_in(as.list(attr(terms, "predvars"))[-1][needed], fit, data)
  frame <- Map(frame_column, values, kinds, names(kinds), nrow(data), as.list(coding$xlevels)[names(kinds)])
  frame <- structure(frame, names = names(kinds), row.names = seq_len(nrow(data)), class = "data.frame", terms = terms)
  `dimnames<-`(encode(frame, coding), list(NULL, coding$columns))
}

matrix_columns <- function(x) stats::setNames(lapply(seq_len(ncol(x)), function(j) x[, j]), colnames(x))

# A part of an offset is an expression of R, or a tree from Python.
offset_values <- function(part, fit, data, advice) {
  read <- if (is.list(part)) names_read(part) else intersect(names_in(part), fit$variables)
  if (!length(read) || anyNA(column_positions(read, data))) {
    advice <- c(advice, if (length(read)) paste("a column", quoted(unique(read)), "in newdata"))
    refuse("The fit has an offset, so new rows need theirs: ", paste(advice, collapse = ", or "), ".")
  }
  if (is.list(part)) return(c(recipe_matrix(list(offset = part), NULL, data, nrow(data))))
  one_per_row(evaluate_in(list(part), fit, data)[[1]], "offset", nrow(data))
}

new_offset <- function(fit, data, offset) {
  parts <- fit[["offset"]]
  if (is.null(parts)) return(if (is.null(offset)) 0 else refuse("offset was given for new rows, but the fit has no offset."))
  always <- if (is.null(parts$always)) 0 else offset_values(parts$always, fit, data, NULL)
  if (is.null(offset)) return(always + offset_values(parts$replaceable, fit, data, "the argument offset (0 for none)"))
  always + one_per_row(readable(if (length(offset) == 1) rep(offset, nrow(data)) else offset), "offset", nrow(data))
}

as_table <- function(newdata, positional) {
  if (is.matrix(newdata) && is.null(colnames(newdata))) {
    if (ncol(newdata) != length(positional)) {
      refuse("A matrix without column names must have ", length(positional), " columns; got ", ncol(newdata), ".")
    }
    colnames(newdata) <- positional
  }
  if (is.matrix(newdata)) return(as.data.frame(newdata))
  if (!is.list(newdata)) refuse("newdata must be a data frame, a list or a matrix.")
  if (is.data.frame(newdata)) newdata else data.frame(lapply(newdata, I), check.names = FALSE)
}

# The trees of the columns that the directions use, and with `for_risk` of the adjusting ones, by name.
trees_used <- function(fit, for_risk) {
  kept <- for_risk | fit$recipe$position <= length(fit$center)
  position <- fit$recipe$position[kept]
  structure(fit$recipe$columns[kept], names = names(c(fit$center, fit$adjusting$center))[position], position = position)
}

# A cell is far outside a range if it lies beyond it by this share of its width, as in design/ranges.py.
far_share <- 0.4

# `columns` holds variables or columns of the model matrix, whichever the fit knows the ranges of.
warn_of_ranges <- function(ranges, columns) {
  position <- column_positions(ranges$names, columns)
  shown <- function(value) formatC(value, digits = 6, format = "g", width = 1)
  described <- lapply(which(!is.na(position)), function(k) {
    values <- readable(columns[[position[k]]])
    ends <- ranges$ends[k, ]
    beyond <- if (is.numeric(values)) pmax(ends[1] - values, values - ends[2])
    if (!(n_far <- sum(beyond > far_share * ends[2] - far_share * ends[1], na.rm = TRUE))) return(NULL)
    worst <- values[which.max(beyond)]
    paste0(
      quoted(ranges$names[k]), " in ", counted(n_far), if (n_far == 1) " row (" else " rows (",
      if (worst > ends[2]) "up to " else "down to ", shown(worst), "; fitted ", shown(ends[1]), " to ", shown(ends[2]), ")"
    )
  })
  if (!length(described <- unlist(described))) return()
  listed <- paste(c(utils::head(described, 10), if (length(described) > 10) paste("and", length(described) - 10, "more")), collapse = ", ")
  text <- paste0("Far outside the range of the fitted rows, so the risk is a guess there: ", listed, ".")
  warning(warningCondition(text, class = c("sdrbinary_data_warning", "sdrbinary_warning")))
}

rows_from <- function(fit, trees, columns, names, offset, check_range = FALSE) {
  x <- recipe_matrix(trees, fit$recipe$factors, columns, length(names))
  rows <- covariates_of(fit, structure(x, dimnames = list(names, names(trees)), position = attr(trees, "position")), offset)
  ranges <- fit$recipe[["ranges"]]
  if (check_range && length(ranges$names)) {
    made <- which(names(trees) %in% setdiff(ranges$names, as_utf8(names(columns))))
    warn_of_ranges(ranges, c(as.list(columns), matrix_columns(`colnames<-`(x[, made, drop = FALSE], names(trees)[made]))))
  }
  rows
}

new_rows <- function(fit, newdata, offset, for_risk) {
  data <- as_table(newdata, fit$recipe$positional)
  trees <- trees_used(fit, for_risk)
  wanted <- unlist(lapply(trees, names_read))
  coded <- is.null(fit[["terms"]]) || is.matrix(newdata) && all(wanted %in% as_utf8(names(data)))
  columns <- if (coded) data else matrix_columns(terms_matrix(fit, data, wanted))
  rows <- rows_from(fit, trees, columns, row.names(data), if (for_risk) new_offset(fit, data, offset) else 0, for_risk)
  if (is.matrix(newdata)) rows["names"] <- list(rownames(newdata))
  rows
}

own_rows <- function(fit) {
  x <- model.matrix.sdrbinary(fit)
  rows_from(fit, trees_used(fit, TRUE), matrix_columns(x), rownames(x), fit$input$design$offset[fit$input$used] %||% 0)
}
