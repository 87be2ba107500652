# The user's own variables, for effects: Python asks for rows with one of them set, and R encodes those.

# The variables of which a term makes labels one for one, as factor(k) does and cut(age, ...) does not.
labelled_variables <- function(frame, data) {
  read <- lapply(variables_of(attr(frame, "terms")), function(variable) intersect(names_in(variable), names(data)))
  unlist(Map(function(labels, name) {
    if (is_label(labels) && length(name) == 1 && length(unique(labels)) == length(unique(data[[name]]))) name
  }, frame, read))
}

# The user's own variables for every row that went to Python; a matrix counts as its columns.
own_variables <- function(fit, input, what) {
  read <- intersect(names_in(attr(stats::delete.response(fit$terms), "predvars")), fit$variables)
  data <- c(as.list(input$frame), input$variables)[read]
  if (anyNA(names(data))) refuse(what, " needs a formula in the names of the columns, with the table as data.")
  counts <- input$used & (input$design$weights %||% 1) > 0
  labelled <- labelled_variables(input$frame, data)
  each <- Map(function(x, name) {
    if (is.matrix(x)) {
      labels <- paste0(name, if (ncol(x) > 1) colnames(x) %||% seq_len(ncol(x)))
      return(lapply(seq_len(ncol(x)), function(j) list(label = labels[j], name = name, column = j)))
    }
    discrete <- is_label(x) || is.logical(x) || name %in% labelled
    list(list(label = name, name = name, levels = if (discrete) sort(unique(x[counts]), method = "radix")))
  }, data, read)
  data <- c(data, input$variables[setdiff(names(input$variables), read)]) # those that only an offset reads
  list(data = structure(data, row.names = seq_along(counts), class = "data.frame"), each = do.call(c, unname(each)))
}

set_variable <- function(data, variable, value) {
  x <- data[[variable$name]]
  if (!is.null(variable$levels)) {
    x <- rep(variable$levels[match(value, paste(as_utf8(variable$levels)))], length.out = nrow(data))
  } else if (is.matrix(x)) {
    x[, variable$column] <- value
  } else {
    x <- `attributes<-`(rep_len(value, nrow(data)), attributes(x))
  }
  `[[<-`(data, variable$name, value = x)
}

# A term such as rank(x) means something else once x is set alike in every row.
check_rowwise <- function(fit, input, data, what) {
  if (all(vapply(variables_of(fit$terms)[-1], is.name, NA))) return(invisible())
  half <- which(input$used)[c(TRUE, FALSE)]
  again <- tryCatch(terms_matrix(fit, data[half, , drop = FALSE]), error = function(error) NULL)
  same <- !is.null(again) && isTRUE(all.equal(c(again), c(encode(input$frame[half, , drop = FALSE], fit$coding))))
  if (!same) {
    refuse(what, " needs terms that read one row at a time, unlike rank(x) or cut(x, 3). Compute such a column before fitting.")
  }
}

# How the offset of some rows moves when the variable `name` goes from its values `before` to those `after`.
offset_change <- function(fit, name, before, after) {
  parts <- do.call(c, lapply(unname(fit[["offset"]]), operands, "+"))
  changes <- lapply(Filter(function(part) name %in% names_in(part), parts), function(part) {
    if (length(absent <- setdiff(intersect(names_in(part), fit$variables), names(before)))) {
      refuse(quoted(name), " cannot be set, because the offset reads it with ", quoted(absent), ". Fit it again, so that the fit holds both.")
    }
    evaluate_in(list(part), fit, after)[[1]] - evaluate_in(list(part), fit, before)[[1]]
  })
  Reduce(`+`, changes, 0)
}

# For each variable: its columns of the model matrix; whether their terms read nothing else (`alone`); and whether
# it is one of those columns as it stands (`plain`). Python needs little or no encoding for the last two.
variable_columns <- function(fit, each, data) {
  expressions <- variables_of(fit$terms)
  reads <- lapply(expressions, names_in)
  name <- factor(unlist(reads), names(data)) # NA for what is not a column
  reader <- rep(seq_along(reads), lengths(reads))
  reads <- split(as.character(name[!is.na(name)]), factor(reader[!is.na(name)], seq_along(reads)))
  # Each look-up is by position in a list, since a wide table has thousands of variables.
  uses <- which(attr(fit$terms, "factors") > 0, arr.ind = TRUE, useNames = FALSE)
  terms_of <- split(uses[, 2], factor(uses[, 1], seq_along(reads)))
  expressions_of <- split(uses[, 1], uses[, 2])
  columns_of <- split(seq_along(fit$coding$term), factor(fit$coding$term, seq_along(expressions_of)))
  places <- match(vapply(each, `[[`, "", "name"), names(data))
  Map(function(variable, readers, x) {
    terms <- unique(unlist(terms_of[readers]))
    involved <- unique(unlist(expressions_of[terms]))
    columns <- sort.int(as.integer(unlist(columns_of[terms])))
    plain <- is.null(variable$levels) && length(involved) == 1 && is.name(expressions[[involved]]) && !is.object(x)
    if (plain) columns <- columns[variable$column %||% 1]
    list(columns = pack(columns), plain = plain, alone = is.null(variable$column) && all(unlist(reads[involved]) == variable$name))
  }, each, split(reader, name)[places], as.list(data)[places])
}

# What Python reads of the variables in `data`, and how it has rows of it encoded with one of them set.
python_variables <- function(fit, each, data) {
  # An error may not unwind through Python.
  with_set <- function(action) function(rows, number, value, ...) {
    tryCatch(error = conditionMessage, suppressWarnings({
      before <- data[unpack(rows), , drop = FALSE]
      pack(action(each[[number]]$name, before, set_variable(before, each[[number]], unpack(value)), ...))
    }))
  }
  described <- Map(function(variable, columns) {
    x <- data[[variable$name]]
    values <- if (is.matrix(x)) x[, variable$column] else if (is.null(variable$levels)) x else match(x, variable$levels)
    c(list(name = as_utf8(variable$label), levels = text_list(variable$levels), values = pack(unclass(values))), columns)
  }, each, variable_columns(fit, each, data))
  list(
    each = described,
    encode = with_set(function(name, before, after, wanted) {
      terms_matrix(fit, after, fit$coding$columns[unpack(wanted)])[, unpack(wanted)]
    }),
    offset_change = with_set(function(name, before, after) rep_len(offset_change(fit, name, before, after), nrow(before)))
  )
}

# The rows to average over: a flag for each row that went to Python, or the variables of another table.
python_target <- function(fit, input, each, newdata) {
  if (is.null(newdata)) return(list(flags = NULL, variables = NULL))
  if (is.logical(newdata) && is.null(dim(newdata))) {
    if (length(newdata) == sum(input$used)) newdata <- replace(input$used, input$used, newdata)
    if (length(newdata) != length(input$used)) {
      refuse("newdata has ", counted(length(newdata)), " flags, but the fit used ", counted(sum(input$used)), " rows.")
    }
    return(list(flags = pack(newdata %in% TRUE), variables = NULL))
  }
  data <- as_table(newdata, fit$recipe$positional)
  if (!nrow(data)) refuse("newdata has no rows.")
  cells <- cbind(terms_matrix(fit, data), new_offset(fit, data, NULL) %||% 0)
  list(flags = NULL, variables = python_variables(fit, each, data), matrix = pack(cells))
}

# `by` as the name of a variable of the fit, or else as a value for each row that went to Python. A name or a
# formula is then looked up in the fit's table, which must still be visible from `home`.
python_groups <- function(fit, input, each, by, home) {
  if (is.null(by)) return(list(by = NULL, groups = NULL))
  is_name <- is.character(by) && length(by) == 1
  expression <- if (is_name) as.name(by) else if (inherits(by, "formula")) by[[length(by)]]
  name <- if (is.name(expression)) as.character(expression) else if (is.null(expression)) "by" else deparse1(expression)
  if (!is.null(expression) && name %in% vapply(each, `[[`, "", "label")) return(list(by = as_utf8(name), groups = NULL))
  if (!is.null(expression)) {
    columns <- c(as.list(input$frame), input$variables)
    if (!all(names_in(expression) %in% names(columns))) {
      table <- tryCatch(eval(fit[["call"]][["data"]], home), error = function(error) NULL)
      rows <- match(row.names(input$frame), row.names(table))
      if (is.data.frame(table) && !anyNA(rows)) columns <- c(columns, as.list(table[rows, , drop = FALSE]))
    }
    if (is.name(expression) && !name %in% names(columns)) {
      refuse("by names ", quoted(name), ", which is not a variable of this fit or a column of its table. Pass its values.")
    }
    by <- eval(expression, columns, home)
  }
  groups <- subgroup_fields(with_dropped_rows(by, input), list(), length(input$used))
  list(by = NULL, groups = replace(groups, "name", as_utf8(name)))
}
