# The components of `cmake --install`: server, import, trainer and client. client/python adds its own.
include(CMakePackageConfigHelpers)
if(SKBUILD)
  # A wheel cannot hold the link from the Python package to the commands, so the package holds them.
  set(CMAKE_INSTALL_BINDIR khop/bin)
endif()
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where the client's libraries go, under the prefix")
include(GNUInstallDirs)

install(TARGETS khop COMPONENT server)
if(KHOP_BUILD_IMPORT)
  install(TARGETS khop-import COMPONENT import)
endif()
if(KHOP_BUILD_TRAINER)
  install(TARGETS khop-train COMPONENT trainer)
endif()

# Adds a library, and those of ours that it links, to the CMake package. khop_x becomes khop::x.
function(khop_export library)
  get_target_property(exported ${library} EXPORT_NAME)
  if(exported)
    return()
  endif()
  string(REGEX REPLACE "^khop_" "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${library} EXPORT khop-targets COMPONENT client
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/khop" INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  get_target_property(links ${library} LINK_LIBRARIES)
  list(FILTER links INCLUDE REGEX "^khop_")
  foreach(link ${links})
    khop_export(${link})
  endforeach()
endfunction()

khop_export(khop_client)
add_library(khop::client ALIAS khop_client)
target_compile_features(khop_client INTERFACE $<INSTALL_INTERFACE:cxx_std_23>)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/khop")
install(EXPORT khop-targets NAMESPACE khop:: DESTINATION "${package_folder}" COMPONENT client)
configure_file(cmake/khop-config.cmake.in cmake/khop-config.cmake @ONLY)
write_basic_package_version_file(cmake/khop-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/xxhash.cmake "${PROJECT_BINARY_DIR}/cmake/khop-config.cmake"
              "${PROJECT_BINARY_DIR}/cmake/khop-config-version.cmake"
        DESTINATION "${package_folder}" COMPONENT client)
configure_file(cmake/install_headers.cmake.in cmake/install_headers.cmake @ONLY)
install(SCRIPT "${PROJECT_BINARY_DIR}/cmake/install_headers.cmake" COMPONENT client)
install(DIRECTORY proto DESTINATION "${CMAKE_INSTALL_DATADIR}/khop" COMPONENT client
        FILES_MATCHING PATTERN *.proto)
