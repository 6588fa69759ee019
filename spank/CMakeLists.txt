add_library(spank_oomwhy MODULE hooks.cpp options.cpp slurmstepd.cpp step_hooks.cpp watcher_link.cpp counters.cpp
            fork_guard.cpp auto_size.cpp)
target_include_directories(spank_oomwhy SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
target_compile_definitions(spank_oomwhy PRIVATE OOMWHY_WATCHER_PATH="${OOMWHY_PROGRAMS_PATH}/oomwhy-watch"
                                                OOMWHY_COMMAND_PATH="${CMAKE_INSTALL_FULL_BINDIR}/oomwhy")
target_link_libraries(spank_oomwhy PRIVATE oomwhy_messages oomwhy_marks oomwhy_libcgroup ${CMAKE_DL_LIBS}
                      Threads::Threads)
set_target_properties(spank_oomwhy PROPERTIES PREFIX "")
# Every srun and slurmstepd loads the plugin, and a shared C++ runtime is slow to load.
target_link_options(spank_oomwhy PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    -static-libstdc++ -static-libgcc)
# Slurm's symbols stay undefined, and `oomwhy doctor` loads the plugin without them. Given as a library, this follows
# and outweighs the -z now in Enterprise Linux's LDFLAGS.
target_link_libraries(spank_oomwhy PRIVATE -Wl,-z,lazy)
install(TARGETS spank_oomwhy LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/slurm)
