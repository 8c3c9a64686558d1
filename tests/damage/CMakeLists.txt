file(GLOB sources CONFIGURE_DEPENDS damage.cpp "${PROJECT_SOURCE_DIR}/gdb/*.cpp")
# Without the sanitizers it is only compiled, for the linters' sake.
if(TENSORLOUPE_SANITIZE)
  add_executable(damage ${sources})
  set_target_properties(damage PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
else()
  add_library(damage OBJECT EXCLUDE_FROM_ALL damage.cpp)
endif()
target_link_libraries(damage PRIVATE tensorloupe_core nlohmann_json::nlohmann_json)
