own_sources(sources *.cpp)
file(CONFIGURE OUTPUT version.cpp CONTENT [[#include "core/cli/debuggers.h"
#include "core/cli/subcommand.h"
const char* tensorloupe::cli::version() { return "@PROJECT_VERSION@"; }
const char* tensorloupe::cli::installed_folder() { return "@extension_folder@"; }
]] @ONLY)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/version.cpp" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
list(APPEND layers cli)
add_layer(cli ${sources} "${CMAKE_CURRENT_BINARY_DIR}/version.cpp")

add_executable(tensorloupe_program ../main.cpp)
link_part(tensorloupe_program core_cli "/../${extension_folder}")
set_target_properties(tensorloupe_program PROPERTIES OUTPUT_NAME tensorloupe RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
install(TARGETS tensorloupe_program)

# The program writes its own manual page and completion scripts.
function(add_generated path)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  add_custom_command(TARGET tensorloupe_program POST_BUILD COMMAND tensorloupe_program ${ARGN} > "${PROJECT_BINARY_DIR}/${path}")
  install(FILES "${PROJECT_BINARY_DIR}/${path}" DESTINATION "${folder}")
endfunction()
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_generated(share/man/man1/tensorloupe.1 manual)
  add_generated(share/bash-completion/completions/tensorloupe completion bash)
  add_generated(share/zsh/vendor-completions/_tensorloupe completion zsh)
  add_generated(share/fish/vendor_completions.d/tensorloupe.fish completion fish)
endif()
