# pip cannot install C++ libraries, so it is told before it looks for a compiler which are missing.
block()
  file(READ "${CMAKE_CURRENT_LIST_DIR}/../environment.yml" environment)
  string(REGEX MATCH "# Libraries[^#]*" libraries "${environment}")
  string(REGEX MATCHALL "- [^=]+" missing "${libraries}")
  list(TRANSFORM missing REPLACE "^- " "")
  # KHOP_TORCH may name another.
  list(REMOVE_ITEM missing pytorch)
  if(DEFINED ENV{CONDA_PREFIX})
    file(GLOB present RELATIVE "$ENV{CONDA_PREFIX}/conda-meta" "$ENV{CONDA_PREFIX}/conda-meta/*.json")
    list(TRANSFORM present REPLACE "-[^-]+-[^-]+$" "")
    list(REMOVE_ITEM missing ${present})
  endif()
  if(missing)
    list(JOIN missing ", " missing)
    message(FATAL_ERROR
      "pip builds khop only in an active conda environment that has its C++ libraries, and these "
      "are missing: ${missing}. With environment.yml from khop's repository, run\n"
      "  micromamba env create --file environment.yml\n"
      "  micromamba activate khop\n"
      "and then pip again. mamba and conda work too. See docs/install.md.")
  endif()
endblock()
