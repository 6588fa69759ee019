cmake_minimum_required(VERSION 3.16)
# dpkg needs the version in this file, so it is typed there alone.
file(STRINGS debian/changelog newest_entry LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${newest_entry}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS debian/changelog)
project(oomwhy VERSION ${version} DESCRIPTION "Explains why a Slurm job ran out of memory" LANGUAGES CXX)

set(SLURM_PREFIX "" CACHE PATH "Where Slurm is installed, if it is not found by itself")
option(OOMWHY_LIBCGROUP "Read cgroups through libcgroup (turn off where it is not shipped, as on RHEL 9)" ON)
option(OOMWHY_STATIC "Build only the command, as one static binary" OFF)
option(OOMWHY_WERROR "Treat the compiler's warnings as errors" OFF)
option(BUILD_TESTING "Build the unit tests, which need Catch2" ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
    set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -ffunction-sections -fdata-sections
                    $<$<BOOL:${OOMWHY_WERROR}>:-Werror>)
add_link_options(-Wl,--gc-sections)

include(GNUInstallDirs)
include(cmake/Layers.cmake)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
set(OOMWHY_PLUGIN_PATH ${CMAKE_INSTALL_FULL_LIBDIR}/slurm/spank_oomwhy.so)
set(OOMWHY_PROGRAMS_PATH ${CMAKE_INSTALL_FULL_LIBEXECDIR}/oomwhy)
if(OOMWHY_STATIC)
    add_subdirectory(lib)
    add_subdirectory(cli)
    return()
endif()

include(cmake/FindSlurmHeaders.cmake)
if(OOMWHY_LIBCGROUP)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(LIBCGROUP libcgroup)
    if(NOT LIBCGROUP_FOUND)
        message(FATAL_ERROR "libcgroup was not found. Install its headers, or pass -DOOMWHY_LIBCGROUP=OFF.")
    endif()
    list(GET LIBCGROUP_LINK_LIBRARIES 0 libcgroup_link)
    get_filename_component(libcgroup_file ${libcgroup_link} REALPATH)
    string(REGEX REPLACE ".*\\.so\\.([0-9]+).*" "\\1" LIBCGROUP_SOVERSION ${libcgroup_file})
endif()

function(add_node_program name)
    add_executable(${name} ${ARGN})
    # Every step starts a watcher, and a shared C++ runtime is slow to load.
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
    install(TARGETS ${name} RUNTIME DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/oomwhy)
endfunction()

add_subdirectory(lib)
add_subdirectory(spank)
add_subdirectory(caller)
add_subdirectory(watcher)
add_subdirectory(cli)
add_subdirectory(packaging)

configure_file(etc/plugstack.conf.example.in plugstack.conf.example @ONLY)
install(FILES slurm.conf.example etc/cgroup.conf.example etc/oomwhy-alerts.yml etc/oomwhy-dashboard.json
              ${PROJECT_BINARY_DIR}/plugstack.conf.example
        DESTINATION ${CMAKE_INSTALL_DATADIR}/oomwhy)
install(FILES ${PROJECT_BINARY_DIR}/plugstack.conf.example RENAME oomwhy.conf
        DESTINATION ${CMAKE_INSTALL_DATADIR}/oomwhy)

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(test)
endif()
