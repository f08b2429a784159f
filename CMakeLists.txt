cmake_minimum_required(VERSION 3.21)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(kaldifeat_cy VERSION ${version} LANGUAGES C)

option(KFC_WERROR "Treat compiler warnings as errors" OFF)
option(KFC_WIDE16 "Add the test level wide16: the 16-lane kernels, compiled for AVX2" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/core.cmake)
if(SKBUILD)
  include(cmake/python.cmake)
endif()
