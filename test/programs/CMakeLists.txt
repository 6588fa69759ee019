# Programs for the guests, built against the installed package as a user's would be.
cmake_minimum_required(VERSION 3.16)
project(oomwhy_test_programs LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-O2 -Wall -Wextra -Werror $<$<COMPILE_LANGUAGE:C>:-pedantic>)
add_link_options(-Wl,--as-needed)
find_package(oomwhy REQUIRED)

add_executable(hog hog.cpp)
install(TARGETS hog)
