# Builds with the Zig at $ZIG and nothing else: no system compiler, linker or archiver.
set(zig "$ENV{ZIG}${CMAKE_HOST_EXECUTABLE_SUFFIX}")

# Left to itself, Zig would use every instruction that this processor has.
set(CMAKE_CXX_COMPILER "${zig}" c++ -mcpu=baseline)
if(DEFINED ENV{ZIG_TARGET})
  list(APPEND CMAKE_CXX_COMPILER "--target=$ENV{ZIG_TARGET}")
endif()

# Zig compiles its C++ library for each set of options that it links with, so probes do not link.
set(CMAKE_CXX_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_AR "${zig}")
set(CMAKE_CXX_CREATE_STATIC_LIBRARY "<CMAKE_AR> ar rcs <TARGET> <OBJECTS>")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
