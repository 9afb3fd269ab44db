# Language level, warnings, and the tools that make builds quick.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# Most of a file's build time goes on the libraries' headers and templates. So each target is
# compiled as one file, and the names in its files' unnamed namespaces must differ.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(tuner_settings INTERFACE)
target_include_directories(tuner_settings INTERFACE ${PROJECT_SOURCE_DIR})
# Options structs are filled by name, leaving the rest at their defaults. g++ 12 reports false
# overlaps in std::string (GCC bug 105329), and unset members of std::optional (GCC bug 80635).
target_compile_options(tuner_settings INTERFACE
  -Wall -Wextra -Werror -Wno-missing-field-initializers
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")

if(TUNER_SANITIZE)
  # C++ alone: the keeper is static. Unoptimised, since that builds in half the time.
  target_compile_options(tuner_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined>")
  target_link_options(tuner_settings INTERFACE "$<$<LINK_LANGUAGE:CXX>:-fsanitize=address,undefined>")
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1 -DNDEBUG")
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let a second checkout reuse the first one's objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)
