file(GLOB sources CONFIGURE_DEPENDS damage.cpp "${PROJECT_SOURCE_DIR}/gdb/*.cpp")
add_executable(damage ${sources})
target_link_libraries(damage PRIVATE tensorloupe_core tensorloupe_dependencies)
set_target_properties(damage PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
