# Fits one model with nlmixr2's FOCEi on one thread: Rscript population.R NAME TABLE.
# Prints the objective, and the processor seconds of the estimation with its covariance step.
suppressMessages(library(nlmixr2))
rxode2::setRxThreads(1)
data.table::setDTthreads(1)

theophylline <- function() {
  ini({
    lka <- log(1.5); lcl <- log(2.7); lv <- log(31)
    eta.ka ~ 0.25; eta.cl ~ 0.25; eta.v ~ 0.25
    add.sd <- 0.7
  })
  model({
    ka <- exp(lka + eta.ka); cl <- exp(lcl + eta.cl); v <- exp(lv + eta.v)
    d/dt(gut) <- -ka * gut
    d/dt(body) <- ka * gut - cl / v * body
    cp <- body / v
    cp ~ add(add.sd)
  })
}

warfarin <- function() {
  ini({
    lktr <- log(1); lka <- log(1); lcl <- log(0.1); lv <- log(10)
    temax <- logit(0.8); lec50 <- log(0.5); lkout <- log(0.05); le0 <- log(100)
    eta.cl ~ 0.09; eta.v ~ 0.09; eta.ec50 ~ 0.09; eta.kout ~ 0.09; eta.e0 ~ 0.09
    prop.sd <- 0.1; add.sd <- 0.1; pca.sd <- 10
  })
  model({
    ktr <- exp(lktr); ka <- exp(lka); cl <- exp(lcl + eta.cl); v <- exp(lv + eta.v)
    emax <- expit(temax); ec50 <- exp(lec50 + eta.ec50)
    kout <- exp(lkout + eta.kout); e0 <- exp(le0 + eta.e0)
    effect(0) <- e0
    d/dt(depot) <- -ktr * depot
    d/dt(gut) <- ktr * depot - ka * gut
    d/dt(body) <- ka * gut - cl / v * body
    cp <- body / v
    d/dt(effect) <- kout * (e0 * (1 - emax * cp / (ec50 + cp)) - effect)
    cp ~ prop(prop.sd) + add(add.sd)
    effect ~ add(pca.sd) | pca
  })
}

arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
run <- function(...) {
  control <- foceiControl(print = 0, calcTables = FALSE, ...)
  before <- proc.time()
  fit <- suppressWarnings(suppressMessages(nlmixr2(get(arguments[1]), table, "focei", control)))
  list(fit = fit, seconds = sum((proc.time() - before)[c("user.self", "sys.self")]))
}
# The first call compiles. The second shows what any call spends on its symbolic work.
invisible(run(maxOuterIterations = 0, covMethod = ""))
setup <- run(maxOuterIterations = 0, covMethod = "")$seconds
whole <- run()
cat("\nresult", whole$fit$objf, whole$seconds - setup, format(packageVersion("nlmixr2est")), "\n")
