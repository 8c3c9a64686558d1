find_package(Catch2 2.13 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(core_tests ${sources})
target_link_libraries(core_tests PRIVATE tensorloupe_core Catch2::Catch2 tensorloupe_dependencies)
if(NOT TENSORLOUPE_SANITIZE)
  target_compile_options(core_tests PRIVATE -O0)  # Catch2 takes long to optimise. The core itself stays as it ships.
endif()
set_target_properties(core_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
