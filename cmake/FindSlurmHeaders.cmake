# Sets SLURM_INCLUDE_DIR, and SLURM_RELEASE to the YY.MM that the plugin will serve.
unset(SLURM_INCLUDE_DIR CACHE) # So that a changed prefix takes effect.
if(SLURM_PREFIX)
    find_path(SLURM_INCLUDE_DIR slurm/spank.h PATHS ${SLURM_PREFIX}/include NO_DEFAULT_PATH)
else()
    find_path(SLURM_INCLUDE_DIR slurm/spank.h)
endif()
if(NOT SLURM_INCLUDE_DIR)
    message(FATAL_ERROR "slurm/spank.h was not found (SLURM_PREFIX is \"${SLURM_PREFIX}\"). "
                        "Install libslurm-dev or slurm-devel, or pass -DSLURM_PREFIX=/opt/slurm.")
endif()

# 20.11 has the number in slurm.h, later releases in slurm_version.h.
file(GLOB slurm_headers ${SLURM_INCLUDE_DIR}/slurm/slurm*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${slurm_headers})
foreach(header IN LISTS slurm_headers)
    file(STRINGS ${header} line REGEX "^#define[ \t]+SLURM_VERSION_NUMBER[ \t]+0x")
    if(line MATCHES "0x([0-9a-fA-F][0-9a-fA-F])([0-9a-fA-F][0-9a-fA-F])[0-9a-fA-F][0-9a-fA-F]")
        math(EXPR slurm_year "0x${CMAKE_MATCH_1}")
        math(EXPR slurm_month "0x${CMAKE_MATCH_2} + 100")
        string(SUBSTRING ${slurm_month} 1 2 slurm_month)
        set(SLURM_RELEASE ${slurm_year}.${slurm_month})
    endif()
endforeach()
if(NOT SLURM_RELEASE OR SLURM_RELEASE VERSION_LESS 20.11)
    message(FATAL_ERROR "oomwhy needs Slurm 20.11 or later; ${SLURM_INCLUDE_DIR} has \"${SLURM_RELEASE}\".")
endif()
message(STATUS "Building for Slurm ${SLURM_RELEASE} (headers in ${SLURM_INCLUDE_DIR})")
