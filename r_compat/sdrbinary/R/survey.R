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
  if (!is.null(design$fpc$popsize)) refuse_design("has an fpc", paste0("For slightly conservative errors, leave fpc out: ", plain, "."))
}

# The `data`, the `columns` that stand for the arguments of those names, and the names that are `taken` out of the dot.
read_design <- function(design) {
  check_design_kind(design)
  strata <- factor(design$strata[[1]])
  first <- match(levels(strata), strata)
  drawn <- design$fpc$sampsize[first, 1]
  if (any(lonely <- drawn < 2)) {
    refuse(
      "Each of the strata needs two sampling units to give a variance, but these have one: ", quoted(levels(strata)[lonely]),
      ". Merge each with a similar stratum.", class = "sdrbinary_design_error"
    )
  }
  units <- design$cluster[[1]]
  if (any(table(strata[!duplicated(units) & is.finite(design$prob)]) < drawn)) {
    refuse_design("is a subset that lacks some sampling units", "Fit the whole design, and ask for the subgroup's effects with by or newdata.")
  }
  list(
    data = design$variables,
    columns = list(weights = unname(1 / design$prob), strata = strata, cluster = if (anyDuplicated(units)) factor(units)),
    taken = c(names(design$cluster), if (design$has.strata) names(design$strata), colnames(design$allprob))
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
design_fields <- function(columns) list(design = lapply(columns, pack), strata_labels = text_list(levels(columns$strata)))
