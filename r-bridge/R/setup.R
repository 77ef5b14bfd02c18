# Finding Python, or having reticulate provide one.

# MDPLM_PYTHON_PACKAGE may name a wheel, a checkout or a URL in place of the release.
python_requirement <- function() {
  source <- Sys.getenv("MDPLM_PYTHON_PACKAGE")
  if (!nzchar(source)) {
    paste0("mdplm==", utils::packageVersion("mdplm"))
  } else if (file.exists(source)) {
    normalizePath(source)
  } else {
    source
  }
}

.onLoad <- function(libname, pkgname) {
  # This only states a need. reticulate acts on it at the first fit, if no Python was chosen.
  reticulate::py_require(python_requirement(), python_version = ">=3.11")
  known <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(known, "dp_regression"))
}

# The first of these programs that has the package, or NULL
python_with_package <- function(programs = Sys.which(c("python3", "python"))) {
  probe <- shQuote("import importlib.util as u; raise SystemExit(not u.find_spec('mdplm').origin)")
  has_package <- function(program) {
    file.exists(program) && system2(program, c("-c", probe), stdout = FALSE, stderr = FALSE) == 0
  }
  Find(has_package, unname(programs))
}

mdplm_available <- function() {
  if (reticulate::py_available()) {
    return(reticulate::py_module_available("mdplm.r"))
  }
  chosen <- Sys.getenv("RETICULATE_PYTHON")
  !is.null(if (nzchar(chosen)) python_with_package(chosen) else python_with_package())
}

import_glue <- function() {
  if (!reticulate::py_available()) {
    # reticulate does not look on the PATH. This hint yields to any Python that the user chose.
    for (program in python_with_package()) reticulate::use_python(program, required = FALSE)
  }
  tryCatch(
    reticulate::import("mdplm.r.from_reticulate", convert = FALSE),
    error = function(error) {
      fail(
        "cannot import the Python package mdplm. Install it in the Python that reticulate uses, ",
        "or restart R with RETICULATE_PYTHON=managed to have it installed; see ?mdplm_available (",
        conditionMessage(error), ")"
      )
    }
  )
}
