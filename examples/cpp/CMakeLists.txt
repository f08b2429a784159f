cmake_minimum_required(VERSION 3.21)
project(online_features LANGUAGES CXX)

set(KALDIFEAT_CY_SOURCE "" CACHE PATH "A checkout to build along with this project, in place of an installed library")
if(KALDIFEAT_CY_SOURCE)
  add_subdirectory(${KALDIFEAT_CY_SOURCE} kaldifeat_cy)
else()
  find_package(kaldifeat_cy 0.1 REQUIRED)
endif()

add_executable(online_features online_features.cpp)
target_compile_features(online_features PRIVATE cxx_std_17)
target_link_libraries(online_features PRIVATE kaldifeat_cy::kaldifeat_cy)
