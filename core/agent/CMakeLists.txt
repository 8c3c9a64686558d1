# The first is in every hunted process, and needs only the C library. It loads the second where there is work.
file(GLOB sources CONFIGURE_DEPENDS preload/*.cpp)
add_library(tensorloupe-preload MODULE ${sources})
target_include_directories(tensorloupe-preload PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(tensorloupe-preload PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility-inlines-hidden)
target_link_options(tensorloupe-preload PRIVATE LINKER:--as-needed LINKER:-z,now)
target_link_libraries(tensorloupe-preload PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(APPEND layers agent)
add_layer(agent ${sources})
add_library(tensorloupe-agent MODULE $<TARGET_OBJECTS:core_agent>)
target_link_libraries(tensorloupe-agent PRIVATE tensorloupe_core)
# Its dependencies are those that it was built with, whatever the program's LD_LIBRARY_PATH says.
foreach(folder IN LISTS elf_LIBRARY_DIRS CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  if(EXISTS "${folder}/libstdc++.so.6" OR EXISTS "${folder}/libdw.so.1")
    list(APPEND system_folders "${folder}")
  endif()
endforeach()
list(JOIN system_folders ":" system_folders)
target_link_options(tensorloupe-agent PRIVATE LINKER:--as-needed LINKER:--disable-new-dtags "LINKER:-rpath,${system_folders}"
                    LINKER:--wrap=__cxa_atexit "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

install(TARGETS tensorloupe-preload tensorloupe-agent DESTINATION "${extension_folder}")
