# The C core. Every file in csrc/kernels is compiled once for each SIMD level, the rest once.

file(GLOB core_sources CONFIGURE_DEPENDS csrc/*/*.c)
file(GLOB kernel_sources CONFIGURE_DEPENDS csrc/kernels/*.c)
list(REMOVE_ITEM core_sources ${kernel_sources})

function(kfc_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE csrc csrc/include)
  target_compile_definitions(${target} PRIVATE KFC_VERSION="${PROJECT_VERSION}" $<$<BOOL:${KFC_WIDE16}>:KFC_WIDE16>)
  # Without contraction every inlined copy of an expression rounds alike, so results repeat bit for bit.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno
    -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wno-psabi $<$<BOOL:${KFC_WERROR}>:-Werror>)
  set(core_objects ${core_objects} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

macro(kfc_add_level level lanes)
  kfc_add_objects(kfc_${level} ${kernel_sources})
  target_compile_definitions(kfc_${level} PRIVATE KFC_LEVEL=${level} KFC_LANES=${lanes})
  target_compile_options(kfc_${level} PRIVATE ${ARGN})
endmacro()

kfc_add_objects(kfc_common ${core_sources})
kfc_add_level(baseline 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  kfc_add_level(avx2 8 -mavx2 -mfma)
  kfc_add_level(avx512 16 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mprefer-vector-width=512)
  if(KFC_WIDE16)
    kfc_add_level(wide16 16 -mavx2 -mfma -O1)
  endif()
endif()

add_library(kaldifeat_cy_static STATIC ${core_objects})
target_include_directories(kaldifeat_cy_static PUBLIC csrc/include)
target_link_libraries(kaldifeat_cy_static PUBLIC m)
