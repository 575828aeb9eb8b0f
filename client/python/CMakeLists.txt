find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
# The environment's nanobind serves any Python.
file(GLOB nanobind_folders "$ENV{CONDA_PREFIX}/lib/python3*/site-packages/nanobind/cmake")
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folders} "${Python_SITELIB}/nanobind/cmake")

# The importable package is python/khop in the build folder.
set(package "${PROJECT_BINARY_DIR}/python/khop")
file(MAKE_DIRECTORY "${package}")
file(CREATE_LINK "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" "${package}/bin" SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/khop" khop/*.py khop/py.typed)
foreach(source ${sources})
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/khop/${source}" "${package}/${source}" SYMBOLIC)
endforeach()

nanobind_add_module(_core NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN khop
  description.cc graph.cc inputs.cc interpreter.cc lending.cc module.cc operations.cc stream.cc)
target_link_libraries(_core PRIVATE khop_client khop_warnings)
target_compile_definitions(_core PRIVATE KHOP_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
nanobind_add_stub(python MODULE _core OUTPUT "${package}/_core.pyi" PYTHON_PATH "${package}"
                  DEPENDS _core)
# Its own sources are not khop's to lint.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

if(SKBUILD)
  set(installed khop)
  install(PROGRAMS launcher.py RENAME khop DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
else()
  set(installed "lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/khop")
  file(RELATIVE_PATH command
       "${CMAKE_INSTALL_PREFIX}/${installed}/bin" "${CMAKE_INSTALL_FULL_BINDIR}/khop")
  file(CREATE_LINK "${command}" "${CMAKE_CURRENT_BINARY_DIR}/khop" SYMBOLIC)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/khop" DESTINATION "${installed}/bin" COMPONENT python)
endif()
list(TRANSFORM sources PREPEND khop/)
install(FILES ${sources} "${package}/_core.pyi" DESTINATION "${installed}" COMPONENT python)
install(TARGETS _core DESTINATION "${installed}" COMPONENT python)
