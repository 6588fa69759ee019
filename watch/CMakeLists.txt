# All but main.cpp and what calls libslurm is a library, so that the unit tests can run it too.
file(GLOB watcher_sources CONFIGURE_DEPENDS loop.cpp sampling/*.cpp delivery/*.cpp)
add_library(oomwhy_watcher STATIC ${watcher_sources})
target_link_libraries(oomwhy_watcher PUBLIC oomwhy_step oomwhy_marks)
target_include_directories(oomwhy_watcher PUBLIC .)

add_executable(oomwhy-watch main.cpp isolation.cpp)
target_link_libraries(oomwhy-watch PRIVATE oomwhy_watcher)
target_compile_definitions(oomwhy-watch PRIVATE OOMWHY_CALLER_PATH="${OOMWHY_PROGRAMS_PATH}/oomwhy-call")

file(GLOB caller_sources CONFIGURE_DEPENDS slurm/*.cpp)
add_executable(oomwhy-call ${caller_sources})
target_include_directories(oomwhy-call PRIVATE .)
target_include_directories(oomwhy-call SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
target_link_libraries(oomwhy-call PRIVATE oomwhy_calls oomwhy_text oomwhy_messages ${SLURM_LIBRARY})
set_target_properties(oomwhy-call PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

foreach(program oomwhy-watch oomwhy-call)
    # Every step starts a watcher, and a shared C++ runtime is slow to load.
    target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc)
    install(TARGETS ${program} RUNTIME DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/oomwhy)
endforeach()
