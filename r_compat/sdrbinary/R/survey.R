# From a design of the survey package to its weights, strata and first-stage clusters.

refuse_design <- function(kind, remedy) refuse("design ", kind, ", which is not supported. ", remedy, class = "sdrbinary_design_error")

check_design_kind <- function(design) {
  plain <- "svydesign(ids, strata, weights = weights(design), data)"
  if (inherits(design, "svyrep.design")) {
    refuse_design("has replicate weights", "Give the design with its strata and sampling units, from svydesign().")
  }
  if (inherits(design, c("twophase", "twophase2", "multiphase"))) refuse_design("is a two-phase design", "Use survey::svyglm.")
  if (inherits(design, "svyimputationList")) refuse_design("holds several imputations", "Fit each of design$designs, and call pool_fits().")
  if (inherits(design, c("DBIsvydesign", "ODBCsvydesign"))) refuse_design("is kept in a database", "Build it on a data frame.")
  if (inherits(design, "pps") || inherits(design, "survey.design2") && !isFALSE(design$pps %||% FALSE)) {
    refuse_design("is sampled by PPS without replacement", paste0("For errors as with replacement, use ", plain, "."))
  }
  if (!inherits(design, "survey.design2")) refuse("design must come from survey::svydesign().", class = "sdrbinary_design_error")
  if (!is.null(design$postStrata)) {
    refuse_design("is calibrated, raked or post-stratified", paste0("For errors that take its weights as fixed, use ", plain, "."))
  }
  # Once the first stage has a correction, the variance also needs that of the sampling within clusters.
  sizes <- design$fpc
  if (!is.null(sizes$popsize) && any(is.finite(sizes$popsize[, 1])) && any(sizes$popsize[, -1] > sizes$sampsize[, -1])) {
    refuse_design("has several stages and an fpc", paste0("For slightly conservative errors, leave fpc out: ", plain, "."))
  }
  first <- match(design$strata[[1]], design$strata[[1]])
  if (!is.null(sizes$popsize) && !isTRUE(all.equal(sizes$popsize[, 1], sizes$popsize[first, 1], check.attributes = FALSE))) {
    refuse_design("has an fpc that varies within a stratum", paste0("Give each stratum one population size, or leave fpc out: ", plain, "."))
  }
}

# The columns that a design was made from. It labels its parts by their expressions, and subset() replaces its call.
design_reads <- function(design) {
  labels <- c(names(design$cluster), if (design$has.strata) names(design$strata), colnames(design$allprob), colnames(design$fpc$popsize))
  expressions <- lapply(setdiff(labels, names(design$variables)), function(label) tryCatch(str2lang(label), error = function(cause) NULL))
  if (is_call_to(design$call, "svydesign")) {
    given <- as.list(match.call(survey::svydesign, design$call))
    expressions <- c(expressions, given[intersect(names(given), c("ids", "probs", "strata", "fpc", "weights"))])
  }
  read <- c(labels, unlist(lapply(expressions, all.vars)))
  # The label of the weights has been through make.names, so I(w / 2) is I.w.2. The longest names are found first.
  for (label in grep("[.]$", setdiff(colnames(design$allprob), names(design$variables)), value = TRUE)) {
    for (name in names(design$variables)[order(-nchar(names(design$variables)))]) {
      rest <- sub(paste0(".", make.names(name), "."), "..", label, fixed = TRUE)
      if (rest != label) read <- c(read, name)
      label <- rest
    }
  }
  read
}

# The `data`, the `columns` that stand for the arguments of those names, the names that are `taken` out of the dot, and
# the `survey`: by stratum, the units drawn and their sampling fraction. A subset of a design remembers both.
read_design <- function(design) {
  check_design_kind(design)
  strata <- factor(design$strata[[1]])
  first <- match(levels(strata), strata)
  drawn <- design$fpc$sampsize[first, 1]
  fraction <- drawn / (design$fpc$popsize[first, 1] %||% Inf)
  if (all(fraction >= 1)) refuse_design("is a census, with no sampling error", "Leave fpc out.")
  if (any(lonely <- drawn < 2 & fraction < 1)) {
    refuse(
      "Each of the strata needs two sampling units to give a variance, but these have one: ", quoted(levels(strata)[lonely]),
      ". Merge each with a similar stratum.", class = "sdrbinary_design_error"
    )
  }
  units <- design$cluster[[1]]
  list(
    data = design$variables,
    columns = list(weights = unname(1 / design$prob), strata = strata, cluster = if (anyDuplicated(units)) factor(units)),
    taken = design_reads(design),
    survey = data.frame(stratum = levels(strata), drawn = unname(drawn), fraction = unname(fraction))
  )
}

# `given` names the other arguments of the call.
check_beside_design <- function(given, weight_type) {
  if (length(twice <- intersect(given, c("data", "newdata", "weights", "cluster", "strata")))) {
    refuse("design holds the table, its weights, clusters and strata, so leave out ", quoted(twice), ".")
  }
  if (!identical(weight_type %||% "sampling", "sampling")) refuse("A design has sampling weights, so leave out weight_type.")
}

# The weights, clusters, strata and offset of some rows, as Python reads them.
design_fields <- function(columns, survey) {
  labels <- levels(columns$strata)
  list(
    design = lapply(columns, pack), strata_labels = text_list(labels),
    survey = if (!is.null(survey)) lapply(survey[match(labels, survey$stratum), -1], pack)
  )
}
