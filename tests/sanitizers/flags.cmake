# The flags of `./dev sanitize` and `./dev fuzz`, for Clang. KHOP_SANITIZER is address or thread.
set(environment "$ENV{CONDA_PREFIX}")
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-resource-dir
  OUTPUT_VARIABLE clang_folder OUTPUT_STRIP_TRAILING_WHITESPACE)

add_compile_options(
  -O1 -gline-tables-only -fno-omit-frame-pointer
  # The compiler's warnings are GCC's to give.
  -w
  # The packaged libraries were built by GCC, which mangles some templates as Clang 17 did.
  -fclang-abi-compat=17
  "SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/packaged_layouts.h")
add_compile_definitions(NDEBUG _GLIBCXX_ASSERTIONS)
include_directories(SYSTEM "${environment}/include")
link_directories("${environment}/lib" "${clang_folder}/lib/linux")

if(KHOP_SANITIZER STREQUAL "address")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  # Shared, because Python has to preload it.
  add_link_options(-fsanitize=address,undefined -shared-libsan)
else()
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
