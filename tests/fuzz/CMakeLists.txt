# Each fuzz_PART.c is a libFuzzer program. scripts/fuzz builds this folder, with the sanitizers in CMAKE_C_FLAGS.
cmake_minimum_required(VERSION 3.21)
project(kaldifeat_cy_fuzz LANGUAGES C)
add_subdirectory(../.. library)

add_library(fuzz_support OBJECT input.c ../c/support.c ../c/allocator.c)
kfc_strict_c(fuzz_support)
target_include_directories(fuzz_support PUBLIC ../../csrc ../c)
target_link_libraries(fuzz_support PUBLIC kaldifeat_cy::kaldifeat_cy)

file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  kfc_strict_c(${program})
  target_link_libraries(${program} PRIVATE fuzz_support)
  target_link_options(${program} PRIVATE -fsanitize=fuzzer)
endforeach()
