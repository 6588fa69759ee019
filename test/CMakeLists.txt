find_package(Catch2)
if(NOT Catch2_FOUND)
    message(FATAL_ERROR "The unit tests need Catch2 2 or 3. Install it, or pass -DBUILD_TESTING=OFF.")
endif()

add_library(oomwhy_properties STATIC fuzz/properties.cpp fuzz/log_property.cpp fuzz/profile_property.cpp)
target_include_directories(oomwhy_properties PUBLIC .)
target_link_libraries(oomwhy_properties PUBLIC oomwhy_logs oomwhy_profiles oomwhy_kills)

add_library(oomwhy_test_support STATIC unit/capture.cpp unit/support.cpp)
target_compile_definitions(oomwhy_test_support PUBLIC
    CATCH_MAJOR=${Catch2_VERSION_MAJOR} FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/unit/fixtures")
target_link_libraries(oomwhy_test_support PUBLIC oomwhy_text oomwhy_task)
if(Catch2_VERSION VERSION_LESS 3)
    target_sources(oomwhy_test_support PRIVATE unit/catch2_main.cpp)
    set_source_files_properties(unit/catch2_main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_link_libraries(oomwhy_test_support PUBLIC Catch2::Catch2)
else()
    target_link_libraries(oomwhy_test_support PUBLIC Catch2::Catch2WithMain)
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*_test.cpp)
list(FILTER unit_sources EXCLUDE REGEX "/watcher_test\\.cpp$")
add_executable(unit_tests ${unit_sources} bench/simulated_profile.cpp)
target_link_libraries(unit_tests PRIVATE oomwhy_test_support oomwhy_properties oomwhy_commands oomwhy_watcher)
add_test(NAME unit COMMAND unit_tests)

# On its own, since it forks and waits.
add_executable(watcher_tests unit/watcher_test.cpp)
target_link_libraries(watcher_tests PRIVATE oomwhy_test_support oomwhy_watcher)
add_executable(pretend_caller unit/pretend_caller.cpp)
target_link_libraries(pretend_caller PRIVATE oomwhy_calls)
add_dependencies(watcher_tests pretend_caller)
target_compile_definitions(watcher_tests PRIVATE PRETEND_CALLER="$<TARGET_FILE:pretend_caller>")
add_test(NAME watcher COMMAND watcher_tests)

file(GLOB simulation_sources CONFIGURE_DEPENDS simulation/*.cpp)
add_executable(simulation_tests ${simulation_sources})
target_include_directories(simulation_tests PRIVATE .)
target_link_libraries(simulation_tests PRIVATE oomwhy_test_support oomwhy_decisions)
add_test(NAME simulation COMMAND simulation_tests)

add_executable(sample_bench EXCLUDE_FROM_ALL bench/sample_bench.cpp)
target_link_libraries(sample_bench PRIVATE oomwhy_watcher Threads::Threads)

add_executable(profile_simulation EXCLUDE_FROM_ALL bench/profile_simulation.cpp bench/simulated_profile.cpp)
target_include_directories(profile_simulation PRIVATE .)
target_link_libraries(profile_simulation PRIVATE oomwhy_policy)

add_executable(policy_replay EXCLUDE_FROM_ALL bench/policy_replay.cpp)
target_link_libraries(policy_replay PRIVATE oomwhy_submitting)

# Optimising the tests themselves only slows the build.
foreach(target oomwhy_test_support unit_tests watcher_tests simulation_tests)
    target_compile_options(${target} PRIVATE -O0)
endforeach()

option(OOMWHY_FUZZ "Build the libFuzzer targets, which needs clang" OFF)
if(OOMWHY_FUZZ)
    foreach(parser kernel_log cgroup_files alloc_tres comment log profile)
        add_executable(fuzz_${parser} fuzz/target.cpp)
        target_compile_definitions(fuzz_${parser} PRIVATE PROPERTY=check_${parser})
        target_link_libraries(fuzz_${parser} PRIVATE oomwhy_properties)
        target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
    endforeach()
endif()
