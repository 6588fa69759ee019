# The parts that the unit tests run too.
add_library(oomwhy_cli STATIC rows.cpp slurm_config.cpp subprocess.cpp doctor/plugstack.cpp)
target_include_directories(oomwhy_cli PUBLIC .)
target_link_libraries(oomwhy_cli PUBLIC oomwhy_core)

add_executable(oomwhy_command main.cpp explain.cpp in_job.cpp jobs.cpp list.cpp doctor/doctor.cpp
    doctor/live_check.cpp doctor/node_checks.cpp doctor/plugin_checks.cpp doctor/settings_checks.cpp)
target_link_libraries(oomwhy_command PRIVATE oomwhy_cli ${CMAKE_DL_LIBS})
target_compile_definitions(oomwhy_command PRIVATE
    OOMWHY_VERSION="${PROJECT_VERSION}" OOMWHY_PLUGIN_PATH="${OOMWHY_PLUGIN_PATH}")
set_target_properties(oomwhy_command PROPERTIES OUTPUT_NAME oomwhy)
install(TARGETS oomwhy_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
